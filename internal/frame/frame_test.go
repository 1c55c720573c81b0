package frame

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/internal/vectors"
	"github.com/evenstep/evenstep/wire"
)

// decodeAll feeds stream in pieces, and spoils each piece after its turn to
// catch a decoder that keeps borrowed bytes.
func decodeAll(d *Decoder, stream []byte, piece int) (frames []Frame) {
	for chunk := range slices.Chunk(bytes.Clone(stream), piece) {
		d.Feed(chunk)
		for f := (Frame{}); d.Next(&f); {
			f.Body = append([]byte(nil), f.Body...)
			frames = append(frames, f)
		}
		clear(chunk)
	}
	return frames
}

func TestGoldenFramesDecodeAndEncode(t *testing.T) {
	for _, v := range vectors.Load[struct {
		Name     string
		Bytes    vectors.Hex
		Seq      uint32
		Ack      uint64
		Messages []struct {
			Message
			Body vectors.Hex
		}
	}](t, "frames") {
		want := Frame{Seq: v.Seq, Ack: v.Ack, Batch: len(v.Messages) > 1}
		for _, m := range v.Messages {
			m.Message.Body = m.Body
			if !want.Batch {
				want.Message = m.Message
				continue
			}
			start := len(want.Body)
			want.ID, want.Body = batch, AppendRecord(want.Body, &m.Message)
			var back Message
			record := want.Body[start:]
			size := ParseRecord(&back, record)
			back.Body = append([]byte(nil), back.Body...)
			if size != len(record) || RecordSize(record) != size || !reflect.DeepEqual(back, m.Message) {
				t.Errorf("%s: record %+v came back as %+v", v.Name, m.Message, back)
			}
		}
		if got := Append(nil, &want); !bytes.Equal(got, v.Bytes) {
			t.Errorf("%s: encoded %x, want %x", v.Name, got, v.Bytes)
		}
		if got := decodeAll(new(Decoder), v.Bytes, len(v.Bytes)); !reflect.DeepEqual(got, []Frame{want}) {
			t.Errorf("%s: decoded %+v, want %+v", v.Name, got, want)
		}
	}
}

type goldenStream struct {
	Name, Error  string
	Junk, Frames int
	Bytes        vectors.Hex
}

func TestGoldenStreamsEndAsStatedHoweverTheyAreSplit(t *testing.T) {
	for _, v := range vectors.Load[goldenStream](t, "streams") {
		for _, piece := range []int{1, 2, 7, 21, 1 << 20} {
			var d Decoder
			frames := decodeAll(&d, append(make([]byte, v.Junk), v.Bytes...), piece)
			key := "evenstep."
			if d.Err() != nil {
				key = d.Err().Key
			}
			if len(frames) != v.Frames || key != "evenstep."+v.Error {
				t.Errorf("%s, in pieces of %d: %d frames and %q, want %d and %q", v.Name, piece, len(frames), key, v.Frames, v.Error)
			}
		}
	}
}

func TestShortNumbersSkipZero(t *testing.T) {
	for _, v := range vectors.Load[struct {
		Number uint64
		Seq    uint32
	}](t, "numbers") {
		if got := Seq(v.Number); got != v.Seq {
			t.Errorf("Seq(%d) = %d, want %d", v.Number, got, v.Seq)
		}
	}
}

func TestAClaimedLengthReservesNoMemory(t *testing.T) {
	var d Decoder
	d.Allow(8 << 20)
	decodeAll(&d, Append(nil, &Frame{Message: Message{ID: Ping, Body: make([]byte, 8<<20)}})[:100], 100)
	if d.Err() != nil || cap(d.stash.B) > 1<<20 {
		t.Fatalf("100 bytes gave %v and a buffer of %d", d.Err(), cap(d.stash.B))
	}
}

func TestFramesSurviveJunkAndSplitting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stream []byte
		var want []Frame
		for range rapid.IntRange(1, 8).Draw(t, "frames") {
			f := Frame{Seq: rapid.Uint32().Draw(t, "seq"), Ack: rapid.Uint64().Draw(t, "ack"), Message: Message{
				ID: wire.ID(rapid.Uint32().Draw(t, "id")), Error: rapid.Bool().Draw(t, "error"),
				Call: rapid.Uint64().Draw(t, "call"), Seat: rapid.Uint64().Draw(t, "seat"),
				Body: append([]byte(nil), rapid.SliceOfN(rapid.Byte(), 0, 300).Draw(t, "body")...),
			}}
			junk := rapid.SliceOfN(rapid.SampledFrom([]byte{0, magic0, 0xFF}), 0, 9).Draw(t, "junk")
			stream, want = Append(append(stream, junk...), &f), append(want, f)
		}
		var d Decoder
		got := decodeAll(&d, stream, rapid.IntRange(1, len(stream)).Draw(t, "piece"))
		if !reflect.DeepEqual(got, want) || d.stash != nil {
			t.Fatalf("got %+v (%v), want %+v and no buffer kept", got, d.Err(), want)
		}
	})
}

// FuzzDecoder checks that the way in which a stream is split changes nothing,
// and that whatever is accepted can be encoded and read again.
func FuzzDecoder(f *testing.F) {
	for _, section := range []string{"frames", "streams"} {
		for _, v := range vectors.Load[goldenStream](f, section) {
			f.Add([]byte(v.Bytes), uint8(3))
		}
	}
	f.Fuzz(func(t *testing.T, stream []byte, piece uint8) {
		var whole, split Decoder
		frames := decodeAll(&whole, stream, len(stream)+1)
		if got := decodeAll(&split, stream, int(piece)+1); !reflect.DeepEqual(got, frames) || !reflect.DeepEqual(whole.Err(), split.Err()) {
			t.Fatalf("whole: %+v, %v; split: %+v, %v", frames, whole.Err(), got, split.Err())
		}
		for _, f := range frames {
			var d Decoder
			d.Allow(1 << 20)
			if again := decodeAll(&d, Append(nil, &f), 1<<20); !reflect.DeepEqual(again, []Frame{f}) {
				t.Fatalf("%+v came back as %+v", f, again)
			}
		}
		// The checksum hides records from a fuzzer, so they get the bytes directly.
		if size := ParseRecord(new(Message), stream); size != 0 && size != RecordSize(stream) {
			t.Fatalf("a record has %d bytes or %d", size, RecordSize(stream))
		}
	})
}

func TestAnAddressMakesTheSameRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := Message{ID: wire.ID(rapid.Uint32().Draw(t, "id")), Seat: rapid.Uint64Min(1).Draw(t, "seat")}
		m.Body = bytes.Repeat([]byte{7}, rapid.IntRange(0, 140).Draw(t, "size"))
		address := AddressTo(m.Seat)
		if got, want := address.Append([]byte{1}, m.ID, m.Body), AppendPieces([]byte{1}, &m); !bytes.Equal(got, want) {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}
