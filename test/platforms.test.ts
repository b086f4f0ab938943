import { browserCommand } from '../src/system/browser.js';
import { defaultHome } from '../src/system/home.js';

test('each platform has its data folder', () => {
  expect(defaultHome({ XDG_DATA_HOME: '/data' }, 'linux')).toMatch(/^.data.mcp-patchbay$/);
  expect(defaultHome({}, 'darwin')).toMatch(/Library.Application Support.mcp-patchbay$/);
  expect(defaultHome({ LOCALAPPDATA: 'C:\\Local' }, 'win32')).toMatch(/^C:.Local.mcp-patchbay$/);
});

test('a browser is opened without a shell, which would read the & of a URL', () => {
  const url = 'https://a.example/?a=1&b=2';
  const commands = ['darwin', 'win32', 'linux'].map((platform) =>
    browserCommand(url, { DISPLAY: ':0' }, platform),
  );
  expect(commands.map((words) => [words[0], words.at(-1)])).toEqual([
    ['open', url],
    ['rundll32', url],
    ['xdg-open', url],
  ]);
  expect(browserCommand(url, {}, 'linux')).toBeUndefined();
});
