package compress

import "io"

// A sink collects the output of a streaming compressor.
type sink struct{ data []byte }

func (s *sink) Write(p []byte) (int, error) {
	s.data = append(s.data, p...)
	return len(p), nil
}

// collect appends to buf what w, which writes to s, makes of body. It returns
// buf if w fails.
func (s *sink) collect(buf []byte, w io.WriteCloser, body []byte) []byte {
	s.data = buf
	if _, err := w.Write(body); err == nil && w.Close() == nil {
		buf = s.data
	}
	s.data = nil
	return buf
}
