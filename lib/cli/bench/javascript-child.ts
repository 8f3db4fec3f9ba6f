import { OPERATIONS } from '../../verify/index.js';
import { serveJavaScript } from './javascript-peer.js';

await serveJavaScript(({ op }) => OPERATIONS.get(op)!);
