package file

import "slices"

// maxOpen bounds a source's open files. Holding one open lets it be read to its end after a deletion.
const maxOpen = 256

// handles is the trails whose files are open, least recently used first.
type handles struct {
	open  []*trail
	limit int
}

// newHandles leaves most of the process's descriptors to its outputs and other inputs.
func newHandles() handles { return handles{limit: int(min(maxOpen, max(descriptorLimit()/4, 1)))} }

// use returns the trail's text, opening it if need be.
func (h *handles) use(t *trail) (*content, error) {
	if t.text == nil {
		text, err := openContent(t.At, t.Stat.node, t.Gzipped)
		if err != nil {
			return nil, err
		}
		if len(h.open) >= h.limit {
			// A deleted file cannot be opened again, so it goes last.
			h.release(h.open[max(slices.IndexFunc(h.open, func(t *trail) bool { return !t.lost }), 0)])
		}
		t.text = text
	}
	h.remove(t)
	h.open = append(h.open, t)
	return t.text, nil
}

func (h *handles) release(t *trail) {
	if t.text != nil {
		t.text.close()
		t.text = nil
		h.remove(t)
	}
}

func (h *handles) remove(t *trail) {
	if at := slices.Index(h.open, t); at >= 0 {
		h.open = slices.Delete(h.open, at, at+1)
	}
}
