package broker

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// SwapHistory is the History of a bucket that is written with Swap and Remove.
//
// NATS does not record that it has dropped a value for exceeding the history, but
// works that out again after a kill. If the key's tombstone has expired by then,
// its old value comes back, as of 2.15.3.
// What a roll-up drops is recorded, so these two roll the key up, and the history
// must never be reached.
const SwapHistory = 8

// Swap is kv.Update for a bucket whose keys will be Removed. A revision of 0
// expects no key, and no tombstone either. See Conflict.
func (b *Broker) Swap(ctx context.Context, kv jetstream.KeyValue, key string, value []byte, revision uint64) (uint64, error) {
	return b.write(ctx, kv, key, &nats.Msg{Header: nats.Header{}, Data: value}, revision)
}

// Remove deletes a key that is at revision, and leaves a tombstone for ttl. The
// bucket needs a LimitMarkerTTL no longer than that.
//
// Nothing else in such a bucket may expire. NATS marks an expired value with an
// unconditional roll-up, which would wipe out a write made at that moment. A
// PURGE counts as a marker itself, and is removed by its sequence number alone.
func (b *Broker) Remove(ctx context.Context, kv jetstream.KeyValue, key string, revision uint64, ttl time.Duration) error {
	header := nats.Header{operationHeader: {"PURGE"}, jetstream.MsgTTLHeader: {ttl.String()}}
	_, err := b.write(ctx, kv, key, &nats.Msg{Header: header}, revision)
	return err
}

func (b *Broker) write(ctx context.Context, kv jetstream.KeyValue, key string, m *nats.Msg, revision uint64) (uint64, error) {
	if err := checkKey(key); err != nil {
		return 0, err
	}
	m.Subject = keys(kv) + key
	if revision != 0 {
		m.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	}
	ack, err := b.js.PublishMsg(ctx, m, jetstream.WithExpectLastSequencePerSubject(revision))
	if err != nil {
		return 0, Unavailable(err)
	}
	return ack.Sequence, nil
}
