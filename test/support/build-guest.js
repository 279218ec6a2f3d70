// A sandbox runs the guest's bundle, so tests of the sources need a fresh one.
import { buildGuest } from '../../scripts/bundle.js';

export default buildGuest;
