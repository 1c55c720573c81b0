package wasmfile

// maxGap is the longest run of zeros that Shrink writes out.
const maxGap = 4096

type segment struct {
	at    int
	bytes []byte
}

// Shrink returns a module that behaves the same and compresses better. It
// drops the custom sections and joins the data segments: Go's linker cuts its
// data at every few zeros, and the offsets of those tens of thousands of pieces
// cost far more under gzip than the zeros do.
func Shrink(module []byte) ([]byte, error) {
	f, err := parse(module)
	if err != nil {
		return nil, err
	}
	pieces, err := f.segments()
	if err != nil {
		return nil, err
	}
	var joined []segment
	top := 0 // all memory from here up is still zero
	for _, s := range pieces {
		if n := len(joined) - 1; n >= 0 && joined[n].end() == top && s.at >= top && s.at-top <= maxGap {
			joined[n].bytes = append(append(joined[n].bytes, make([]byte, s.at-top)...), s.bytes...)
		} else {
			joined = append(joined, s)
		}
		top = max(top, s.end())
	}
	f[data] = appendIndex(nil, len(joined))
	for _, s := range joined {
		f[data] = appendSized(append(appendConst(append(f[data], 0), s.at), opEnd), s.bytes)
	}
	return f.bytes(), nil
}

func (s segment) end() int { return s.at + len(s.bytes) }

func (f *file) segments() (all []segment, err error) {
	r, n := f.list(data)
	for ; n > 0 && r.err == nil; n-- {
		all = append(all, segment{r.offset(), r.sized()})
	}
	return all, r.end()
}
