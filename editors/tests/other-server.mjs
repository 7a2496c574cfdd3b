// A second language server, with two menu items. Its argument is how many milliseconds it takes.
import { setTimeout as sleep } from 'node:timers/promises';

import { createMessageConnection } from 'vscode-jsonrpc/node';

const connection = createMessageConnection(process.stdin, process.stdout);
connection.onRequest('initialize', () => ({
  capabilities: { textDocumentSync: 2, completionProvider: { triggerCharacters: ['.'] } },
}));
connection.onRequest('textDocument/completion', () =>
  sleep(Number(process.argv[2] ?? 0), [{ label: 'fetch_from_other' }, { label: 'fetch_quorble_index' }]),
);
connection.onRequest('shutdown', () => null);
connection.onClose(() => process.exit());
connection.listen();
