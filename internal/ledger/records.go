package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/fleet"
)

// Records are JSON, in format 1 of their buckets:
//
//	nodes  last       the highest id given out
//	nodes  ID         nodeRecord
//	names  n.TOKEN    nameRecord
//	names  s.TOKEN    stashRecord
const (
	lastIDKey = "last"
	nameKeys  = "n."
	stashKeys = "s."
)

type nodeRecord struct {
	Term uint32 `json:"term"`
	// Ended marks Term and all before it as over. The rest is then empty.
	Ended bool          `json:"ended,omitzero"`
	Run   string        `json:"run,omitzero"`
	TTL   time.Duration `json:"ttl,omitzero"`
	// Sole is its broker's.
	Sole string     `json:"sole,omitzero"`
	Node fleet.Node `json:"node,omitzero"`
}

// A nameRecord without an Owner is a bequest.
type nameRecord struct {
	Owner fleet.NodeID `json:"owner,omitzero"`
	Term  uint32       `json:"term,omitzero"`
	// Fence is left out of the write that takes the name, whose revision it is.
	Fence     uint64 `json:"fence,omitzero"`
	Inherited bool   `json:"inherited,omitzero"`
}

func nodeKey(id fleet.NodeID) string { return strconv.Itoa(int(id)) }

func keyOf(kind, name string) (string, error) {
	if len(name) > MaxName {
		return "", fmt.Errorf("a name of %d bytes is too long for the cluster's ledger, which takes %d", len(name), MaxName)
	}
	return kind + broker.Token(name), nil
}

func encode(record any) []byte {
	data, err := json.Marshal(record)
	if err != nil {
		// Only a weight could do it, and tidy has seen to that.
		panic(err)
	}
	return data
}

// A slot is a key as the leader had it.
type slot[T any] struct {
	record T
	// filled is false if the key is missing or deleted. The revision is what a
	// compare-and-swap must expect in any case.
	filled   bool
	revision uint64
	// written is on NATS's clock.
	written time.Time
}

func read[T any](ctx context.Context, b *broker.Broker, kv jetstream.KeyValue, key string) (slot[T], error) {
	e, err := b.Last(ctx, kv, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return slot[T]{}, nil
	} else if err != nil {
		return slot[T]{}, err
	}
	return decode[T](e)
}

func decode[T any](e jetstream.KeyValueEntry) (slot[T], error) {
	s := slot[T]{filled: e.Operation() == jetstream.KeyValuePut, revision: e.Revision(), written: e.Created()}
	if s.filled {
		if err := json.Unmarshal(e.Value(), &s.record); err != nil {
			return s, fmt.Errorf("key %s of NATS bucket %s is damaged: %w", e.Key(), e.Bucket(), err)
		}
	}
	return s, nil
}

func (l *Ledger) readName(ctx context.Context, key string) (slot[nameRecord], error) {
	s, err := read[nameRecord](ctx, l.broker, l.names, key)
	if s.record.Owner != 0 && s.record.Fence == 0 {
		s.record.Fence = s.revision
	}
	return s, err
}

// remove deletes a key that is at revision. Its tombstone expires, and until then
// refuses any delayed write that expects no key. Revisions belong to the bucket,
// so they go on rising.
func (l *Ledger) remove(ctx context.Context, kv jetstream.KeyValue, key string, revision uint64) error {
	return l.broker.Remove(ctx, kv, key, revision, l.cfg.tombstone)
}
