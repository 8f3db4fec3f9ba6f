// `build.js NAME` builds the HIP backend in build/NAME, out of the way of the package's own addons.
import { buildApart } from '../build-apart.js';

buildApart('hip', process.argv[2] ?? 'rocm');
