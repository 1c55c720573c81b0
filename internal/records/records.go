// Package records keeps small protobuf records in NATS, each under a key, with an
// expiry of its own, and changed by compare-and-swap alone.
package records

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/wire"
)

const (
	// Timeout bounds one read or write.
	Timeout = 3 * time.Second
	// format is a record's first byte. It rises only for a change that an older
	// node must not overlook.
	format = 1
)

// ErrConflict means that a record has changed since it was read.
var ErrConflict = errors.New("the record has changed")

var errAway = wire.ErrUnavailable.With("cause", "nats")

// A Store is one stream, which it opens when first needed. It is safe for
// concurrent use. Keys must be broker.Tokens.
type Store struct {
	broker  *broker.Broker
	name    string
	opening chan struct{} // a lock whose wait can be given up
	stream  atomic.Pointer[jetstream.Stream]
	turns   turns
}

// New returns the store of that name.
func New(b *broker.Broker, name string) *Store {
	return &Store{broker: b, name: name, opening: make(chan struct{}, 1), turns: turns{byKey: make(map[string]*turn)}}
}

// Open creates the stream ahead of its first use.
func (s *Store) Open(ctx context.Context) error {
	_, err := s.open(ctx)
	return err
}

func (s *Store) open(ctx context.Context) (jetstream.Stream, error) {
	if !s.broker.Connected() {
		return nil, errAway
	}
	if stream := s.stream.Load(); stream != nil {
		return *stream, nil
	}
	select {
	case s.opening <- struct{}{}:
		defer func() { <-s.opening }()
	case <-ctx.Done():
		return nil, broker.Unavailable(ctx.Err())
	}
	if stream := s.stream.Load(); stream != nil {
		return *stream, nil
	}
	// Not a bucket, whose keys expire through a marker that would wipe out a write
	// made at that moment. Without AllowDirect, only the leader answers reads.
	stream, err := s.broker.Stream(ctx, jetstream.StreamConfig{
		Name: s.name, Subjects: []string{s.subject("*")},
		MaxMsgsPerSubject: broker.SwapHistory, AllowRollup: true, Discard: jetstream.DiscardNew, AllowMsgTTL: true,
	})
	if err != nil {
		return nil, err
	}
	s.stream.Store(&stream)
	return stream, nil
}

func (s *Store) subject(key string) string { return s.broker.Subject("records", s.name, key) }

// Read sets record, to empty if there is none, and returns the revision for Write.
func (s *Store) Read(ctx context.Context, key string, record proto.Message) (revision uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	stream, err := s.open(ctx)
	if err != nil {
		return 0, err
	}
	proto.Reset(record)
	stored, err := stream.GetLastMsgForSubject(ctx, s.subject(key))
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return 0, nil
	case errors.Is(err, jetstream.ErrStreamNotFound):
		s.stream.Store(nil) // NATS came back without its store
		return 0, fmt.Errorf("%w: %w", errAway, err)
	case err != nil:
		return 0, broker.Unavailable(err)
	}
	if err := decode(stored.Data, record); err != nil {
		return 0, fmt.Errorf("the record %s in NATS stream %s: %w", key, s.broker.Name(s.name), err)
	}
	return stored.Sequence, nil
}

func decode(value []byte, record proto.Message) error {
	switch {
	case len(value) == 0 || value[0] < format:
		return errors.New("it has no format that Evenstep knows")
	case value[0] > format:
		return broker.ErrNewerFormat
	}
	return proto.Unmarshal(value[1:], record)
}

// Write replaces the record of that revision, and keeps the new one for at least
// ttl, or for ever if that is 0. After ErrConflict or wire.ErrUnavailable nothing
// was written; after wire.ErrOutcomeUnknown it may have been, or may yet be.
func (s *Store) Write(ctx context.Context, key string, revision uint64, record proto.Message, ttl time.Duration) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if _, err := s.open(ctx); err != nil {
		return 0, err
	}
	value, err := proto.MarshalOptions{}.MarshalAppend([]byte{format}, record)
	if err != nil {
		return 0, err
	}
	if err := ctx.Err(); err != nil {
		return 0, broker.Unavailable(err)
	}
	options := []jetstream.PublishOpt{jetstream.WithExpectLastSequencePerSubject(revision)}
	if ttl > 0 {
		options = append(options, jetstream.WithMsgTTL(ttl.Truncate(time.Second)+time.Second)) // NATS rounds down
	}
	m := &nats.Msg{Subject: s.subject(key), Header: nats.Header{}, Data: value}
	if revision != 0 {
		m.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject) // see broker.SwapHistory
	}
	ack, err := s.broker.JetStream().PublishMsg(ctx, m, options...)
	switch {
	case err == nil:
		return ack.Sequence, nil
	case broker.Conflict(err):
		return 0, ErrConflict
	case errors.Is(err, jetstream.ErrNoStreamResponse), errors.Is(err, nats.ErrReconnectBufExceeded):
		return 0, fmt.Errorf("%w: %w", errAway, err)
	case ctx.Err() != nil, errors.Is(broker.Unavailable(err), wire.ErrUnavailable):
		return 0, fmt.Errorf("%w: %w", wire.ErrOutcomeUnknown.With("cause", "nats"), err)
	}
	return 0, fmt.Errorf("write to NATS stream %s: %w", s.broker.Name(s.name), err)
}
