// Package e2e holds the tests and benchmarks that run the built binary, against real servers where they need one.
package e2e
