"""What the tests and the tools share: servers, stand-ins, samples and ways to look."""
