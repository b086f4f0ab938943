import { defaultHome } from '../src/system/paths.js';

test('each platform has its data folder', () => {
  expect(defaultHome({ XDG_DATA_HOME: '/data' }, 'linux')).toMatch(/^.data.mcp-patchbay$/);
  expect(defaultHome({}, 'darwin')).toMatch(/Library.Application Support.mcp-patchbay$/);
  expect(defaultHome({ LOCALAPPDATA: 'C:\\Local' }, 'win32')).toMatch(/^C:.Local.mcp-patchbay$/);
});
