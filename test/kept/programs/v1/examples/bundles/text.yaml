# MCP Scripts. These need only Node.
mcp-scripts:
  count-words:
    description: Count the words and characters of a text.
    inputs:
      text: { type: string, required: true, description: The text. }
    script: |
      return { words: text.split(/\s+/).filter(Boolean).length, characters: [...text].length };

  slugify:
    description: Turn a title into a part of a URL.
    input-schema: { type: string, minLength: 1, description: The title. }
    output-schema: { type: string }
    script: |
      const plain = input.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
      return (plain.match(/[a-z0-9]+/g) ?? []).join('-');
