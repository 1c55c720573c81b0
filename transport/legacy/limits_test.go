package legacy

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

type (
	keyedFlag struct{ testpb.Shout }
	download  struct{ testpb.Note }
)

var (
	keyedFlagType = wire.Type{ID: 0x09140003, Name: "Flag", Class: wire.Soft}
	downloadType  = wire.Type{ID: 0x09150003, Name: "Download", Class: wire.Bulk}
)

func (*keyedFlag) WireType() *wire.Type { return &keyedFlagType }
func (f *keyedFlag) WireKey() uint64    { return f.Number }
func (*download) WireType() *wire.Type  { return &downloadType }

func TestTooManySoftKeysLeaveNoSessionBehind(t *testing.T) {
	run(t, evenstep.Config{}, Config{Routes: []Route{{Name: "Flag", In: new(keyedFlag)}}}, func(r *rig) {
		p := r.dial()
		go func() { _, _ = io.Copy(io.Discard, p.conn) }()
		for key := range 8300 {
			p.send(fmt.Sprint("Flag ", key))
			time.Sleep(10 * time.Millisecond)
		}
		r.wantSessions(1)
		_ = p.conn.Close()
		time.Sleep(20 * time.Second)
		r.wantSessions(0)
	})
}

func TestATransferToALegacyClientFailsAtOnce(t *testing.T) {
	run(t, evenstep.Config{}, Config{}, func(r *rig) {
		defer r.dial().conn.Close()
		time.Sleep(time.Second)
		err := r.wantSessions(1)[0].Transfer(t.Context(), new(download), strings.NewReader("x"), wire.TransferOptions{})
		if !errors.Is(err, wire.ErrUnknownMessage) {
			r.Errorf("got %v", err)
		}
	})
}
