package ledger

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/fleet"
)

const (
	// partSize bounds what is in flight, so that a large stash does not hold up
	// the renewals that share its connection.
	partSize    = 1 << 20
	partTimeout = 10 * time.Second
)

// errOvertaken means that a stash may have been made and replaced already, and so
// have lost its parts.
var errOvertaken = errors.New("overtaken")

// A stashRecord points at objects that are written once. Overwriting one instead
// could lose both versions, since a Put that fails removes its chunks although it
// may have replaced the object.
type stashRecord struct {
	ID   string `json:"id"`
	Size int    `json:"size"`
}

func (r stashRecord) parts() int        { return (r.Size + partSize - 1) / partSize }
func (r stashRecord) part(i int) string { return r.ID + "." + strconv.Itoa(i) }

// Stash implements fleet.Ledger. If it fails, the name has either the old bytes
// or the new, whole.
func (l *Ledger) Stash(ctx context.Context, name string, data []byte) error {
	key, err := keyOf(stashKeys, name)
	if err != nil {
		return err
	}
	if len(data) > fleet.MaxStash {
		return fmt.Errorf("%d bytes are too many to stash under %q; the limit is %d", len(data), name, fleet.MaxStash)
	}
	next := stashRecord{ID: rand.Text(), Size: len(data)}
	for i := range next.parts() {
		part := data[i*partSize : min((i+1)*partSize, len(data))]
		err := l.callFor(ctx, partTimeout, func(ctx context.Context) error {
			_, err := l.objects.Put(ctx, jetstream.ObjectMeta{Name: next.part(i), Description: key}, bytes.NewReader(part))
			return err
		})
		if err != nil {
			l.removeParts(ctx, stashRecord{ID: next.ID, Size: i * partSize})
			return err
		}
	}
	if err = l.point(ctx, key, next); err == errOvertaken {
		l.removeParts(ctx, next)
		return l.Stash(ctx, name, data)
	}
	return err
}

// Discard implements fleet.Ledger.
func (l *Ledger) Discard(ctx context.Context, name string) error {
	key, err := keyOf(stashKeys, name)
	if err != nil {
		return err
	}
	return l.point(ctx, key, stashRecord{})
}

// point sets a key to next, or deletes it for the zero value, and then removes
// what it pointed at.
func (l *Ledger) point(ctx context.Context, key string, next stashRecord) error {
	var old stashRecord
	// unsure is the revision that a write expected which was never answered.
	var unsure *uint64
	err := l.call(ctx, func(ctx context.Context) error {
		found, err := read[stashRecord](ctx, l.broker, l.names, key)
		if err != nil || found.record == next {
			return err
		}
		if unsure != nil && found.revision != *unsure {
			return errOvertaken
		}
		old = found.record
		if next.ID == "" {
			return l.remove(ctx, l.names, key, found.revision)
		}
		if _, err = l.broker.Swap(ctx, l.names, key, encode(next), found.revision); !broker.Conflict(err) {
			unsure = &found.revision
		}
		return err
	})
	if err == nil {
		l.removeParts(ctx, old)
	}
	return err
}

// Stashed implements fleet.Ledger.
func (l *Ledger) Stashed(ctx context.Context, name string) ([]byte, error) {
	key, err := keyOf(stashKeys, name)
	if err != nil {
		return nil, err
	}
	var tried stashRecord
	var failure error
	for {
		var found slot[stashRecord]
		err := l.call(ctx, func(ctx context.Context) (err error) {
			found, err = read[stashRecord](ctx, l.broker, l.names, key)
			return err
		})
		if err != nil || !found.filled {
			return nil, err
		}
		if failure != nil && found.record == tried {
			return nil, fmt.Errorf("read the stash %q: %w", name, failure)
		}
		// It also fails if the stash is replaced meanwhile.
		tried = found.record
		var data []byte
		if data, failure = l.fetch(ctx, tried); failure == nil {
			return data, nil
		}
	}
}

func (l *Ledger) fetch(ctx context.Context, r stashRecord) ([]byte, error) {
	if r.Size < 0 || r.Size > fleet.MaxStash {
		return nil, fmt.Errorf("its record claims %d bytes", r.Size)
	}
	data := make([]byte, 0, r.Size)
	for i := range r.parts() {
		err := l.callFor(ctx, partTimeout, func(ctx context.Context) error {
			part, err := l.objects.GetBytes(ctx, r.part(i))
			if err == nil {
				data = append(data, part...)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// removeParts leaves to the sweeper what it cannot remove.
func (l *Ledger) removeParts(ctx context.Context, r stashRecord) {
	for i := range r.parts() {
		if l.away() || l.retry(ctx, callTimeout, func(ctx context.Context) error { return l.removeObject(ctx, r.part(i)) }) != nil {
			return
		}
	}
}

// removeObject is ObjectStore.Delete without the marker that it leaves for ever.
func (l *Ledger) removeObject(ctx context.Context, name string) error {
	info, err := l.objects.GetInfo(ctx, name)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	// A reader that finds the object without its chunks would wait for them.
	if err := l.purge(ctx, l.objectSubject("M", base64.URLEncoding.EncodeToString([]byte(name)))); err != nil {
		return err
	}
	return l.purge(ctx, l.objectSubject("C", info.NUID))
}

func (l *Ledger) objectSubject(kind, token string) string {
	return "$O." + l.broker.Name("stashes") + "." + kind + "." + token
}

func (l *Ledger) purge(ctx context.Context, subject string) error {
	return l.objectStream.Purge(ctx, jetstream.WithPurgeSubject(subject))
}
