package trunk

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"testing"
)

const goldenBatch = "\x01\x03\x07hb" + "\x02\x06\xac\x02\x02gob" + "\x03\x02\x05b" + "\x04\x03\x05\x08\x01" +
	"\x05\x01\x05" + "\x06\x00\x07\x00\x08\x00\x09\x00" + "\xc8\x01b"

// write is the inverse of read.
func (f frame) write(batch []byte) []byte {
	var prefix []byte
	switch f.typ {
	case frameRecord:
		prefix = []byte{f.kind}
	case frameCall:
		prefix = append(binary.AppendUvarint(nil, f.id), byte(len(f.method)))
	case frameAnswer, frameError, frameCancel:
		prefix = binary.AppendUvarint(nil, f.id)
	}
	return appendFrame(batch, f.typ, prefix, f.method, f.body)
}

func TestTheLayoutOfFramesIsPinned(t *testing.T) {
	var batch []byte
	for _, f := range []frame{
		{typ: frameRecord, kind: 7, body: []byte("hb")},
		{typ: frameCall, id: 300, method: []byte("go"), body: []byte("b")},
		{typ: frameAnswer, id: 5, body: []byte("b")},
		{typ: frameError, id: 5, body: []byte{8, 1}},
		{typ: frameCancel, id: 5},
		{typ: framePing}, {typ: framePong}, {typ: frameLeaving}, {typ: frameTaken},
		{typ: 200, body: []byte("b")},
	} {
		one := f.write(nil)
		for n := range one {
			if _, ok := new(frame).read(one[:n]); ok {
				t.Errorf("read %d bytes of % x", n, one)
			}
		}
		var got frame
		if _, ok := got.read(one); !ok || !bytes.Equal(got.write(nil), one) {
			t.Errorf("% x was read as %+v", one, got)
		}
		batch = append(batch, one...)
	}
	if string(batch) != goldenBatch {
		t.Errorf("got % x", batch)
	}
}

func FuzzBatch(f *testing.F) {
	f.Add([]byte(goldenBatch))
	f.Add([]byte("\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Add([]byte("\x02\x02\x01\xff"))
	f.Fuzz(func(t *testing.T, batch []byte) {
		_ = checkHello(batch)
		for len(batch) > 0 {
			var got, again frame
			rest, ok := got.read(batch)
			if !ok {
				return
			}
			if len(rest) > len(batch)-2 || !bytes.HasSuffix(batch, rest) {
				t.Fatalf("% x follows the first frame of % x", rest, batch)
			}
			if left, ok := again.read(got.write(nil)); !ok || len(left) > 0 || !reflect.DeepEqual(got, again) {
				t.Fatalf("%+v came back as %+v", got, again)
			}
			batch = rest
		}
	})
}
