// Making a fixture takes the tests' scripted models and servers, and so runs as a test.
export default { test: { include: ['test/support/pins/make-stored.js'], testTimeout: 600_000 } };
