SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.patchbay_commit(kinds text[], scopes text[], ids text[], vals text[], expiries bigint[], conditions text[], new_version text, now_ms bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
   begin
     for i in 1 .. cardinality(ids) loop
       if conditions[i] = '' then
         insert into patchbay_records as r values (kinds[i], scopes[i], ids[i], '', new_version, null)
           on conflict (kind, scope, id) do update set version = new_version where r.expires_at <= now_ms;
       elsif conditions[i] is not null then
         perform from patchbay_records where kind = kinds[i] and scope = scopes[i] and id = ids[i]
           and version = conditions[i] and (expires_at is null or expires_at > now_ms) for update;
       end if;
       if conditions[i] is not null and not found then raise sqlstate 'PB001'; end if;
     end loop;
     for i in 1 .. cardinality(ids) loop
       if vals[i] is null then
         delete from patchbay_records where kind = kinds[i] and scope = scopes[i] and id = ids[i];
       else
         insert into patchbay_records values (kinds[i], scopes[i], ids[i], vals[i], new_version, expiries[i])
           on conflict (kind, scope, id) do update
           set value = excluded.value, version = excluded.version, expires_at = excluded.expires_at;
       end if;
     end loop;
     return true;
   exception when sqlstate 'PB001' then return false;
   end $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.patchbay_records (
    kind text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL,
    version text NOT NULL,
    expires_at bigint
);
CREATE TABLE public.patchbay_schema (
    version integer NOT NULL
);
INSERT INTO public.patchbay_records VALUES ('keyring', '', 'main', '{"format":1,"data":{"salt":"4b5725720301dc6ed050520c023f1cac","sealed":"pZu+2LkkRJRqtYTO5+oYqIDNvfy3XJU5KuJUmFfmE48lWzWjrEQ+3W3vI4cMBmGR+YVLZFAchXmZZS1fpaDqrjEg7bIUnzY7IYpRLe3Np8MO0Lzk2FIWCaYUWG64hCAK"}}', '6f293544-abec-4b3a-8369-ea4eccbad9dc', NULL);
INSERT INTO public.patchbay_records VALUES ('credential', 'default', 'cred_22fb91a81c6fb53d', '{"format":1,"data":{"id":"cred_22fb91a81c6fb53d","name":"bearer","type":"httpBearerAuth","bindings":[{"url":"https://crm.example/mcp"}],"updatedAt":"2026-12-25T09:17:34.099Z","secret":{"key":0,"sealed":"sWfjpLwqbMpHCSbhwyirSKtd2N//HZr7YbmBeXVTdmcqu6wiA9sq+aSEJIUmrDCuaQM="}}}', '4ab5b3b6-ce73-4c24-ba54-a3f4cb90eaa6', NULL);
INSERT INTO public.patchbay_records VALUES ('credential', 'default', 'cred_88c1ff6bf30cbbff', '{"format":1,"data":{"id":"cred_88c1ff6bf30cbbff","name":"header","type":"httpHeaderAuth","bindings":[{"url":"https://crm.example/mcp"}],"updatedAt":"2026-12-25T09:17:34.186Z","secret":{"key":0,"sealed":"byrVCAQuZPVChNGihzjVvWuc4d6hmoe/Xrb3LfsYpRH86LxzDejN3R2jM8DxPHQijjpWBXSQ2oriP5EMextCByEuZ8N4rQ=="}}}', 'deee83bc-cdca-4d72-bf9f-b691299dbf04', NULL);
INSERT INTO public.patchbay_records VALUES ('credential', 'default', 'cred_5ff079419d183896', '{"format":1,"data":{"id":"cred_5ff079419d183896","name":"headers","type":"httpMultipleHeadersAuth","bindings":[{"url":"https://crm.example/mcp"}],"updatedAt":"2026-12-25T09:17:34.188Z","secret":{"key":0,"sealed":"W1qJgResjLF+/ZYAokFy61eqWIC/KLKRPfcJ5RFjsS5vo4HyYczo04qr8/JOj3NAK6fCAhfb63/YKiXAFCMmqxStaTBJWXZufjDgKlC54uH6BVH4BbCMtUTZkplhSrK1gUeRkdxS"}}}', 'c0b314ce-7e04-4a61-8d3e-c5ec2b70d375', NULL);
INSERT INTO public.patchbay_records VALUES ('credential', 'default', 'cred_efb4e235a2f8a8a8', '{"format":1,"data":{"id":"cred_efb4e235a2f8a8a8","name":"variables","type":"environment","bindings":[{"bundle":"kit"}],"updatedAt":"2026-12-25T09:17:34.193Z","secret":{"key":0,"sealed":"LezQU10RTY8noHgRp09YFAMxM3dTVfa6IObXQpqF/WvE+tntlFD34bIk/LLN8Uve7wqSGBsITXCjr8ffHBU="}}}', 'f10d381a-0dcc-4241-b3f4-78a031cf9939', NULL);
INSERT INTO public.patchbay_records VALUES ('credential', 'default', 'cred_88f2cbb51d4aa87a', '{"format":1,"data":{"id":"cred_88f2cbb51d4aa87a","name":"oauth","type":"mcpOAuth2Api","bindings":[{"url":"https://crm.example/mcp"}],"updatedAt":"2026-12-25T09:17:34.195Z","secret":{"key":0,"sealed":"93xZExrYovqzdoRhw+AHG+c+x+bxgL9cf4xBcIcC1DrUI/bc/nJbE4hbO12rjX0oaujMeubEIgxxrBKFt3Yh60AyUygXAWeqvJQattG3IaYK9A4EQ1Y6NUqsTL+Bgf99MaF9YT4vB7Ruw6Ff0e0OE1pMZK3MHNPzI7S12cQtQ4CG1xrPMEZ80T8zYCWKbsAgzIjzXmOfHXwK+8HQqeLlXpE8l2QNXaSGbavMzGDmOi+gz0W6HyDrjaSvtTNi0erIUL2hr9BvRGTuPcy9UKYjBaGg8Is="}}}', '879ae2ba-411b-4c98-9d4e-de3162bbbd48', NULL);
INSERT INTO public.patchbay_records VALUES ('revision', 'default', 'e04eb29020eaa961e99d/rev_1rqnpwy16kb867', '{"format":1,"data":{"id":"rev_1rqnpwy16kb867","at":"2026-12-25T09:17:34.199Z","actor":"operator","beforeHash":"44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a","afterHash":"80ae42460275140cded39866a97aa30bdef6d40d21ae76c06ccd636e20c6ff0e","deltas":{"plain":[{"key":"id","after":12345678901234567000},{"server":"crm","index":0,"after":{"name":"crm","url":"https://crm.example/mcp","credential":"cred_22fb91a81c6fb53d","authentication":"bearerAuth"}}]}}}', '8f66916f-04ab-4e22-bdc5-9732f18bdb24', NULL);
INSERT INTO public.patchbay_records VALUES ('revision', 'default', 'e04eb29020eaa961e99d/rev_1rqnpwy26o3b6a', '{"format":1,"data":{"id":"rev_1rqnpwy26o3b6a","at":"2026-12-25T09:17:34.212Z","actor":"migration","note":"migrate 001","run":"run_1rqnpwy1vkb20e","beforeHash":"80ae42460275140cded39866a97aa30bdef6d40d21ae76c06ccd636e20c6ff0e","afterHash":"6b8aee19c7a5dc09576753ab46833d0fc867f4f70fa0d54cf4d6b776fd647251","deltas":{"plain":[{"server":"crm","index":0,"before":{"name":"crm","url":"https://crm.example/mcp","credential":"cred_22fb91a81c6fb53d","authentication":"bearerAuth"},"after":{"name":"crm","url":"https://crm.example/mcp","credential":"cred_22fb91a81c6fb53d","authentication":"bearerAuth","approval":{"mode":"global"}}}]}}}', '7ee2d862-4de9-44fd-be5c-fef3c65814ce', NULL);
INSERT INTO public.patchbay_records VALUES ('run', 'default', 'run_1rqnpwy1vkb20e/e04eb29020eaa961e99d/rev_1rqnpwy26o3b6a', '{"format":1,"data":{"agent":"sales","revision":"rev_1rqnpwy26o3b6a"}}', '7ee2d862-4de9-44fd-be5c-fef3c65814ce', NULL);
INSERT INTO public.patchbay_records VALUES ('migration-ledger', 'default', '1c239a8ac4a447efcf1db26d4825bfa6', '{"format":1,"data":[{"state":"applied","run":"run_1rqnpwy1vkb20e","migrations":["001"]}]}', '4b1b5bf7-dc70-4b67-8695-53e0749a1d8e', NULL);
INSERT INTO public.patchbay_records VALUES ('agent', 'default', 'sales', '{"format":1,"data":{"text":"{\"id\":12345678901234567891,\"mcpServers\":[{\"name\":\"crm\",\"url\":\"https://crm.example/mcp\",\"credential\":\"cred_22fb91a81c6fb53d\",\"authentication\":\"bearerAuth\",\"approval\":{\"mode\":\"global\"}}],\"apiKey\":\"test-left-in\"}","hash":"d5405566804e298c971387805d5355eb140ea0b9e1fd5e1aaf143ab0fab148d7"}}', 'b0689ad5-9059-4801-bd63-191af0390d8e', NULL);
INSERT INTO public.patchbay_records VALUES ('revision', 'default', 'e04eb29020eaa961e99d/rev_1rqnpwy2sw7045', '{"format":1,"data":{"id":"rev_1rqnpwy2sw7045","at":"2026-12-25T09:17:34.221Z","actor":"operator","beforeHash":"6b8aee19c7a5dc09576753ab46833d0fc867f4f70fa0d54cf4d6b776fd647251","afterHash":"d5405566804e298c971387805d5355eb140ea0b9e1fd5e1aaf143ab0fab148d7","deltas":{"key":0,"sealed":"Biuu3g4hnYLg6susA7zn8+54jPJZygH2eODEXl9w0mso0QR96bHDk06GtX5TKvvqcnkCG9AxfqS8TnXa6DYFZjG4/g4n"}}}', 'b0689ad5-9059-4801-bd63-191af0390d8e', NULL);
INSERT INTO public.patchbay_records VALUES ('agent', 'north', 'own', '{"format":1,"data":{"text":"{\"name\":\"north\"}","hash":"919ac55ee5a7f3ccb304fb6c86c17e46519d3bf18ccb87b1e39a20a6b59e74e7"}}', 'd8f84e09-caab-4633-80ec-e54ae04f838f', NULL);
INSERT INTO public.patchbay_records VALUES ('revision', 'north', '5b3975651c3cab92d044/rev_1rqnpwy340bf40', '{"format":1,"data":{"id":"rev_1rqnpwy340bf40","at":"2026-12-25T09:17:34.224Z","actor":"tenant","beforeHash":"44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a","afterHash":"919ac55ee5a7f3ccb304fb6c86c17e46519d3bf18ccb87b1e39a20a6b59e74e7","deltas":{"plain":[{"key":"name","after":"north"}]}}}', 'd8f84e09-caab-4633-80ec-e54ae04f838f', NULL);
INSERT INTO public.patchbay_records VALUES ('request', 'default', 'req_6f3684387d19735e838c0f3b', '{"format":1,"data":{"agent":"sales","question":{"plain":{"kind":"question","message":"Which?","options":[{"label":"a","value":"a"},{"label":"b","value":"b"}]}},"createdAt":"2026-12-25T09:17:34.231Z","expiresAt":"2226-11-07T09:17:34.231Z"}}', '54c497df-caaa-4392-9ec1-57ac86a0a0b7', 8105390254231);
INSERT INTO public.patchbay_records VALUES ('registry-server', '', 'e2f78466/com.example/wombat', '{"format":1,"data":{"version":"1","listing":{"url":"https://wombat.example/mcp","transport":"streamableHttp","needs":["The listing does not say whether a login is needed. Verify to find out."],"name":"wombat","title":"wombat","description":"Digs.","publisher":"com.example","category":"example","weight":0.545}}}', 'c2e5961f-f84a-42e2-a644-0e07a835c0d9', NULL);
INSERT INTO public.patchbay_records VALUES ('registry-shard', '', 'e2f78466/998d2ab3/exa', '{"format":1,"data":{"example":[1,"22 com.example/wombat"],"exampl":[1,"22 com.example/wombat"]}}', '9d3aa4ac-d651-4830-82ba-7e610d9f2da1', NULL);
INSERT INTO public.patchbay_records VALUES ('registry-shard', '', 'e2f78466/998d2ab3/dig', '{"format":1,"data":{"digs":[1,"27 com.example/wombat"],"dig":[1,"27 com.example/wombat"]}}', '9d3aa4ac-d651-4830-82ba-7e610d9f2da1', NULL);
INSERT INTO public.patchbay_records VALUES ('registry-shard', '', 'e2f78466/998d2ab3/wom', '{"format":1,"data":{"wombat":[1,"109 com.example/wombat"]}}', '9d3aa4ac-d651-4830-82ba-7e610d9f2da1', NULL);
INSERT INTO public.patchbay_records VALUES ('registry-index', '', 'e2f78466', '{"format":1,"data":{"url":"http://127.0.0.1:7499","generation":"998d2ab3","servers":1}}', '7a69d639-99a4-4274-b0ce-abbb4877d9f2', NULL);
INSERT INTO public.patchbay_records VALUES ('registry-sync', '', 'e2f78466', '{"format":1,"data":{"syncedAt":1798190254000}}', '2446f109-77da-4a60-bec1-8d2fdd28fa38', NULL);
INSERT INTO public.patchbay_schema VALUES (1);
ALTER TABLE ONLY public.patchbay_records
    ADD CONSTRAINT patchbay_records_pkey PRIMARY KEY (kind, scope, id);
ALTER TABLE ONLY public.patchbay_schema
    ADD CONSTRAINT patchbay_schema_pkey PRIMARY KEY (version);
CREATE INDEX patchbay_records_expiry ON public.patchbay_records USING btree (expires_at) WHERE (expires_at IS NOT NULL);
