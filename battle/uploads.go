package battle

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/wire"
)

const (
	// A permit lasts until from maxPermits to twice as many players have been seated since.
	maxPermits  = 32 << 10
	quotaPeriod = 24 * time.Hour
)

// A permit lets a player upload one replay of one match.
type permit struct{ match, user string }

// uploads are a kind's permits and quotas.
type uploads struct {
	mu           sync.Mutex
	fresh, stale map[permit]int // to the index in the match's players
	since        time.Time
	total        int64
	spent        map[string]int64 // by user
}

func (k *Kind) allowUpload(match, user string, index int) {
	if k.config.Uploads == nil {
		return
	}
	u := &k.uploads
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.fresh == nil || len(u.fresh) == maxPermits {
		u.fresh, u.stale = make(map[permit]int), u.fresh
	}
	u.fresh[permit{match, user}] = index
}

// admit spends the permit, and the quota before any byte has come. It returns
// why not, if not.
func (u *uploads) admit(c *Config, p permit, size int64) (index int, refusal string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	index, ok := u.fresh[p]
	if !ok {
		index, ok = u.stale[p]
	}
	if u.spent == nil || time.Since(u.since) >= quotaPeriod {
		u.since, u.total, u.spent = time.Now(), 0, make(map[string]int64)
	}
	switch {
	case !ok:
		return 0, "unwanted"
	case size <= 0:
		return 0, "size"
	case size > c.UploadBytesPerUser-u.spent[p.user]:
		return 0, "user_quota"
	case size > c.UploadBytes-u.total:
		return 0, "total_quota"
	}
	delete(u.fresh, p)
	delete(u.stale, p)
	size = max(size, 4<<10) // what a file takes on a disk
	u.total, u.spent[p.user] = u.total+size, u.spent[p.user]+size
	return index, ""
}

// A permitRequest spends a permit or, after a failed upload, returns it.
type permitRequest struct {
	Match  string
	User   []byte
	Size   int64
	Return *int `json:",omitempty"`
}

type permitAnswer struct {
	Index   int
	Refusal string
}

var permitCall = method[permitRequest, permitAnswer]("permit")

// permit asks the match's node, which keeps the permits and the quotas. The file
// itself is stored by the node at which it arrives.
func (k *Kind) permit(ctx context.Context, req permitRequest) (index int, refusal string) {
	var a permitAnswer
	var err error
	if node := k.elsewhere(req.Match); node != 0 {
		a, err = permitCall.call(ctx, k, node, req)
	} else {
		a, err = k.answerPermit(ctx, req)
	}
	if err != nil {
		return 0, "unwanted" // the permits have gone with their node
	}
	return a.Index, a.Refusal
}

func (k *Kind) answerPermit(_ context.Context, req permitRequest) (a permitAnswer, _ error) {
	if req.Return != nil {
		k.allowUpload(req.Match, string(req.User), *req.Return)
	} else {
		a.Index, a.Refusal = k.uploads.admit(&k.config, permit{req.Match, string(req.User)}, req.Size)
	}
	return a, nil
}

func (c *clients) upload(ctx context.Context, s *evenstep.Session, msg *syspb.BattleRecording, in wire.Incoming) error {
	for _, k := range c.kinds {
		if k.config.Uploads == nil {
			continue
		}
		index, refusal := k.permit(ctx, permitRequest{Match: msg.Match, User: []byte(s.UserID()), Size: in.Size()})
		if refusal == "" {
			return k.keepUpload(ctx, msg.Match, s.UserID(), index, in)
		}
		if refusal != "unwanted" {
			k.series.uploads.WithLabelValues(k.config.Name, refusal).Inc()
			return wire.ErrUploadRefused.With("cause", refusal)
		}
	}
	c.kinds[0].series.uploads.WithLabelValues("", "unwanted").Inc()
	return wire.ErrUploadRefused.With("cause", "unwanted")
}

// keepUpload does not parse the file, which a stranger could make costly.
func (k *Kind) keepUpload(ctx context.Context, match, user string, index int, in wire.Incoming) error {
	id := fmt.Sprintf("%s-%d", match, index)
	data, err := io.ReadAll(io.LimitReader(in, in.Size()+1))
	if err == nil && int64(len(data)) != in.Size() {
		err = wire.ErrTransferCorrupt
	}
	if err == nil {
		err = replay.Save(ctx, k.config.Uploads, id, data)
	}
	if err != nil {
		k.permit(context.WithoutCancel(ctx), permitRequest{Match: match, User: []byte(user), Return: &index})
		k.series.uploads.WithLabelValues(k.config.Name, "failed").Inc()
		k.log(slog.LevelWarn, "a client's replay was not stored", "match", match, "user", user, "error", err)
		return err
	}
	k.series.uploads.WithLabelValues(k.config.Name, "stored").Inc()
	k.log(slog.LevelInfo, "a client's replay was stored", "match", match, "user", user, "id", id)
	return nil
}
