package wasmfile

import (
	"bytes"
	"testing"
)

func withData(segments ...segment) []byte {
	var f file
	f[data] = appendIndex(nil, len(segments))
	for _, s := range segments {
		f[data] = appendSized(append(appendConst(append(f[data], 0), s.at), opEnd), s.bytes)
	}
	return f.bytes()
}

func TestShrinkJoinsNearSegmentsAndDropsCustomSections(t *testing.T) {
	far := segment{1 << 20, []byte("far")}
	module := append(withData(segment{68, []byte("b")}, far, segment{64, []byte("a")}), customs, 2, 1, 'x')
	if got, err := Shrink(module); err != nil || !bytes.Equal(got, withData(segment{64, []byte("a\x00\x00\x00b")}, far)) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Shrink(withData(segment{1, []byte("ab")}, segment{2, []byte("c")})); err == nil {
		t.Error("segments that overlap were reordered")
	}
}

func FuzzRewrite(f *testing.F) {
	whole := file{
		types: {1, typeFunc, 0, 0}, functions: {1, 0}, tables: {1, 0x70, 0, 1}, memories: {1, 0, 1},
		imports:  append(appendSized([]byte{1}, []byte("wasi_snapshot_preview1")), 1, 'f', kindFunc, 0),
		exports:  {1, 1, 'g', kindFunc, 1},
		elements: {1, 0, opConst, 0, opEnd, 1, 1},
		code:     appendSized([]byte{1}, []byte{0, opLoop, noResult, opCall, 0, opBrTable, 0, 0, opPrefix, memoryFill, 0, opEnd, opEnd}),
		data:     {1, 0, opConst, 5, opEnd, 1, 9},
	}
	if _, err := Meter(whole.bytes()); err != nil {
		f.Fatal(err)
	}
	f.Add(whole.bytes())
	f.Fuzz(func(t *testing.T, module []byte) {
		if metered, err := Meter(module); err == nil {
			if _, err := parse(metered); err != nil {
				t.Errorf("the metered module: %v", err)
			}
		}
		if small, err := Shrink(module); err == nil {
			if again, err := Shrink(small); err != nil || !bytes.Equal(again, small) {
				t.Errorf("shrinking again changed it: %v", err)
			}
		}
	})
}
