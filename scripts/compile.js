// `compile.js BACKEND NAME` builds a backend in build/NAME, apart from the package's own addons.
import { buildApart } from './build-apart.js';

const [backend = 'hip', name = `${backend}-apart`] = process.argv.slice(2);
buildApart(backend, name);
