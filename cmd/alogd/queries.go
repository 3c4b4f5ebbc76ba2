package main

import "github.com/alogd/alogd/internal/query"

// queryBackend returns what the dashboard reads, or nil if no output can be queried.
func (p *process) queryBackend() (query.Backend, error) {
	for _, output := range p.outputs {
		if backend, ok := output.Sink.(query.Backend); ok {
			return backend, nil
		}
	}
	return nil, nil
}
