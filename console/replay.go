package console

import (
	"context"
	"errors"
	"io/fs"
	"mime"
	"net/http"
	"strconv"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/shelf"
)

// replayPiece fits a call between nodes, also in base 64.
const replayPiece = 6 << 20

type replayQuery struct {
	Kind   string `json:"kind"`
	Match  string `json:"match"`
	Offset int    `json:"offset"`
}

type replayPart struct {
	Size int    `json:"size"`
	Data []byte `json:"data"`
}

var askReplay = question[replayQuery, *replayPart]{"replay", func(c *Console, ctx context.Context, q replayQuery) (*replayPart, error) {
	if !c.records(q.Kind) {
		return nil, nil
	}
	data, err := c.board.Battles[q.Kind].Replay(ctx, q.Match)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	rest := data[min(max(q.Offset, 0), len(data)):]
	return &replayPart{len(data), rest[:min(len(rest), replayPiece)]}, nil
}}

func (c *Console) serveReplay(w http.ResponseWriter, r *http.Request) {
	v, err := parameters(r, "kind", "match")
	if err != nil {
		refuse(w, err)
		return
	}
	q := replayQuery{Kind: v.Get("kind"), Match: v.Get("match")}
	if q.Kind == "" {
		refuse(w, invalid("kind must be that of the match"))
		return
	}
	name, err := shelf.Name(q.Match, shelf.Replay)
	if err != nil {
		refuse(w, invalid("match: %v", err))
		return
	}
	data, err := c.findReplay(r.Context(), q)
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data)
}

// findReplay asks one node after another, this one first, since most fleets share
// a store.
func (c *Console) findReplay(ctx context.Context, q replayQuery) ([]byte, error) {
	var missing []absence
	for _, n := range append([]fleet.Node{c.self()}, c.others()...) {
		data, err := c.pullReplay(ctx, n.ID, q)
		if data != nil {
			return data, nil
		} else if err != nil {
			missing = append(missing, absence{originOf(n), explain(err)})
		}
	}
	return nil, notFoundUnless(missing, "no replay of that match is stored; one appears when its match has ended")
}

func (c *Console) pullReplay(ctx context.Context, node fleet.NodeID, q replayQuery) (data []byte, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for {
		part, err := askReplay.ask(ctx, c, node, q)
		if err != nil || part == nil || len(part.Data) == 0 {
			return nil, err
		}
		data = append(data, part.Data...)
		if q.Offset = len(data); q.Offset >= part.Size {
			return data, nil
		}
	}
}
