package inspect_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/evenstep/evenstep/internal/catalog"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/inspect"
	"github.com/evenstep/evenstep/wire"
)

var system = sync.OnceValues(func() (*catalog.Catalog, error) { return catalog.New(nil) })

const heartbeat wire.ID = 0x503

func one(m frame.Message) []byte { return frame.Append(nil, &frame.Frame{Message: m}) }

// lines feeds input in pieces, and returns the JSON.
func lines(t testing.TB, input []byte, piece int) string {
	c, err := system()
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	s := inspect.NewStream(c, func(l *inspect.Line) {
		if err := json.NewEncoder(&out).Encode(l); err != nil || l.Offset < 0 || l.Offset > int64(len(input)) {
			t.Fatalf("%+v: %v", l, err)
		}
	})
	for b := range slices.Chunk(input, piece) {
		_, _ = s.Write(b)
	}
	s.End()
	return out.String()
}

var ping = one(frame.Message{ID: frame.Ping})

var samples = map[string][]byte{
	`"class":"soft","key":0,"stamp":3,"bytes":1,"hex":"07"`: one(frame.Message{ID: 0x09000103, Class: wire.Soft, Keyed: true, Stamp: 3, Body: []byte{7}}),
	`"body":{"stamps":[3,128]}`:                             one(frame.Message{ID: frame.Settle, Body: []byte{3, 0x80, 1}}),
	`"body":{"offset":5,"transfer":1}`:                      one(frame.Message{ID: 0xB03, Body: []byte{1, 5, 'x'}}),
	`"body":{"timeUs":"1"},"unknown_fields":[15]`:           one(frame.Message{ID: heartbeat, Body: []byte{0x08, 1, 0x78, 1}}),
	`"sealed":true,"bytes":1}`:                              one(frame.Message{ID: heartbeat, Sealed: true, Body: []byte{0xFF}}),
	`"hex":"ff","fault":"the body is no Heartbeat`:          one(frame.Message{ID: heartbeat, Body: []byte{0xFF}}),
	`does not inflate as zstd`:                              one(frame.Message{ID: heartbeat, Codec: 2, Body: []byte{9, 9}}),
	`{"offset":26,"fault":"a record of the batch`:           frame.Append(nil, &frame.Frame{Batch: true, Message: frame.Message{Body: []byte{0, 1, 1, 0, 0, 0, 0xFF}}}),
	`after 1 fragments`:                                     frame.Append(nil, &frame.Frame{Seq: 1, Message: frame.Message{ID: 0x09000103, Fragment: true}}),
	`wire version 9`:                                        slices.Concat([]byte{0x4D, 0x47, 9}, ping[3:]),
	`claims 4294967315 bytes`:                               slices.Concat(ping[:12], []byte{255, 255, 255, 255}, ping[16:]),
	`so the rest is left out`:                               bytes.Repeat([]byte{0x4D, 0x47}, 500),
	`this is TLS`:                                           {0x16, 0x03, 0x01},
	`no WebSocket upgrade`:                                  []byte("GET / HTTP/1.1\r\n\r\n"),
	// A frame in two WebSocket messages, with a ping of the WebSocket's between them.
	`{"offset":22,"id":"0x00000101"`: slices.Concat([]byte{0x82, 0}, []byte{0x89, 16}, make([]byte, 16), []byte{0x82, 5}, ping[:5], []byte{0x89, 1, 0, 0x82, 15}, ping[5:]),
}

func TestEachKindOfInputIsNamedHoweverItIsCut(t *testing.T) {
	for want, input := range samples {
		for _, piece := range []int{1, 7, len(input)} {
			if got := lines(t, input, piece); !strings.Contains(got, want) {
				t.Errorf("in pieces of %d: got %swant %s", piece, got, want)
			}
		}
	}
}

func TestReadingGoesOnAfterAGap(t *testing.T) {
	c, err := system()
	if err != nil {
		t.Fatal(err)
	}
	var got []inspect.Line
	s := inspect.NewStream(c, func(l *inspect.Line) { got = append(got, *l) })
	_, _ = s.Write(ping[:10])
	s.Gap(5)
	_, _ = s.Write(slices.Concat(ping[15:], ping))
	if s.End(); len(got) != 2 || got[0].Offset != 10 || got[0].Fault == "" || got[1].Offset != 20 || got[1].Type != "Ping" {
		t.Errorf("got %+v", got)
	}
}

func FuzzStream(f *testing.F) {
	for _, input := range samples {
		f.Add(input, uint32(heartbeat), byte(0))
	}
	f.Fuzz(func(t *testing.T, input []byte, id uint32, codec byte) {
		lines(t, input, 13)
		// A checksum would keep the fuzzer from the bodies.
		lines(t, one(frame.Message{ID: wire.ID(id), Codec: codec % 8, Body: input}), 1<<20)
	})
}
