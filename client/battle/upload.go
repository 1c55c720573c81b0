package battle

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/replayfile"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/testimony"
	"github.com/evenstep/evenstep/wire"
)

const uploadTries = 3

// battles has the seats of every Listen, since an upload waits for them all.
var battles sync.Map

// Replay returns this player's own replay of the match so far, with the states
// that the server found wrong. For a clean match, a spectator or a match among
// peers, it is nil.
func (m *Match[State, Input]) Replay() ([]byte, error) {
	if m.seat == nil || m.driver != nil {
		return nil, nil
	}
	return testimony.Replay(m.core, replayfile.Header{
		Module: m.module, Match: m.seat.RoomID(), Kind: m.seat.Kind(), RecordedBy: m.client.UserID(), StartMillis: m.born.UnixMilli(),
	})
}

func (m *Match[State, Input]) uploadIfWrong() {
	if m.options.NoUpload {
		return
	}
	file, err := m.Replay()
	if file == nil && err == nil {
		return
	}
	c, match, tell := m.client, m.seat.RoomID(), m.options.OnUpload
	go func() {
		if err == nil {
			err = upload(c, match, file)
		}
		if tell != nil {
			tell(match, err)
		}
	}()
}

func upload(c *client.Client, match string, file []byte) (err error) {
	inBattle := func(s *client.Seat) bool {
		_, is := battles.Load(s)
		return is
	}
	for tries := 0; tries < uploadTries; {
		select {
		case <-time.After(time.Second):
		case <-c.Done():
			return c.Err()
		}
		if c.State() != client.Connected || slices.ContainsFunc(c.Seats(), inBattle) {
			continue
		}
		tries++
		err = c.Transfer(context.Background(), &syspb.BattleRecording{Match: match}, bytes.NewReader(file), wire.TransferOptions{Size: int64(len(file))})
		if err == nil || errors.Is(err, wire.ErrUploadRefused) || errors.Is(err, wire.ErrTooLarge) {
			break
		}
	}
	return err
}
