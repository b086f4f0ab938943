import * as z from 'zod';

export const pageSize = z.coerce.number().int().min(1).max(500);

export const paging = z.object({
  limit: pageSize.default(50),
  cursor: z
    .string()
    .regex(/^[^\0]*$/)
    .optional(),
});
