"""The test generator and the test runner."""
