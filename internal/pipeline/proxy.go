package pipeline

import "sync"

// UntrustedProxy is a peer that sends X-Forwarded-For and is not believed.
type UntrustedProxy struct {
	Address string `json:"address"`
	// Requests counts those of every such peer since the start.
	Requests int64 `json:"requests"`
}

// Problem says what the proxy does to the data, and what to do.
func (p UntrustedProxy) Problem() Problem {
	return newProblem("proxy_not_trusted", facts{"count": p.Requests, "address": p.Address})
}

// NoticedProxy returns what the latest run in dir noticed, or nil. It needs no hold on the folder.
func NoticedProxy(dir string) *UntrustedProxy {
	for _, in := range readNotes(dir).Inputs {
		if in.UntrustedProxy != nil {
			return in.UntrustedProxy
		}
	}
	return nil
}

// proxyWatch finds the peer behind most such requests by majority vote, in constant memory, since anyone may send the header.
type proxyWatch struct {
	mu             sync.Mutex
	leader         []byte
	lead, requests int64
}

func (w *proxyWatch) count(peer []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests++
	switch {
	case w.lead == 0:
		w.leader, w.lead = append(w.leader[:0], peer...), 1
	case string(w.leader) == string(peer):
		w.lead++
	default:
		w.lead--
	}
}

// suspect returns nil unless such requests make a good part of the events accepted since the start.
// A few are only visitors behind proxies of their own.
func (w *proxyWatch) suspect(accepted int64) *UntrustedProxy {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.requests == 0 || w.requests*4 < accepted {
		return nil
	}
	return &UntrustedProxy{Address: string(w.leader), Requests: w.requests}
}
