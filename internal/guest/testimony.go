package guest

import (
	"github.com/evenstep/evenstep/internal/replayfile"
	"github.com/evenstep/evenstep/internal/testimony"
	"github.com/evenstep/evenstep/internal/unpack"
)

// PlayerReplay gives the player's replay so far, or nothing for a clean match.
func (g *Guest) PlayerReplay(reply, request []byte) ([]byte, error) {
	r := unpack.New(request)
	var labels replayfile.Header
	copy(labels.Module[:], r.Bytes())
	labels.Match, labels.Kind, labels.RecordedBy = string(r.Bytes()), string(r.Bytes()), string(r.Bytes())
	labels.StartMillis = int64(r.Uint64())
	switch {
	case g.seat.core == nil:
		return nil, errNoPlayer
	case !r.Done():
		return nil, errRequest
	}
	file, err := testimony.Replay(g.seat.core, labels)
	return append(reply, file...), err
}
