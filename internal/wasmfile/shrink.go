package wasmfile

import (
	"cmp"
	"errors"
	"slices"
)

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
	slices.SortFunc(pieces, func(a, b segment) int { return cmp.Compare(a.at, b.at) })
	var joined []segment
	top := 0
	for _, s := range pieces {
		switch n := len(joined) - 1; {
		case s.at < top:
			return nil, errors.New("it has data segments that overlap")
		case n >= 0 && s.at-top <= maxGap:
			joined[n].bytes = append(append(joined[n].bytes, make([]byte, s.at-top)...), s.bytes...)
		default:
			joined = append(joined, s)
		}
		top = s.end()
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
