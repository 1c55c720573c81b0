package once

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"log/slog"
	"strconv"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/records"
	"github.com/evenstep/evenstep/internal/records/recordpb"
	"github.com/evenstep/evenstep/wire"
)

const maxKey = 128

var errRunning = wire.ErrOutcomeUnknown.With("cause", "running")

// A guard stands before the handler of one type of request.
type guard struct {
	clustered.Parts
	Config
	*series
	store       *records.Store
	typ         *wire.Type
	newResponse func() wire.Message
}

type series struct{ requests, unstored *metrics.Counters }

func declare(m metrics.Maker) *series {
	return &series{
		requests: m.Counter("once_requests", "Idempotent requests: first, again, replayed, running, or the reason why the handler did not run.", "type", "result"),
		unstored: m.Counter("once_unstored", "Answers that could not be stored, so that a retry may run the handler again.", "type", "reason"),
	}
}

func newGuard(parts clustered.Parts, config Config, typ *wire.Type, newResponse func() wire.Message) *guard {
	type key struct{}
	in := parts.Inside
	store := in.Shared(key{}, func() any {
		store := records.New(parts.Broker, "once")
		in.OnStart(func(context.Context) {
			if err := store.Open(in.Draining()); err != nil && in.Draining().Err() == nil {
				in.Log().Sample(slog.LevelWarn, "idempotent requests cannot open their store yet", "error", err)
			}
		})
		return store
	}).(*records.Store)
	return &guard{parts, config, metrics.Extend(in.Metrics(), declare), store, typ, newResponse}
}

// scope returns an Attempt's Key. Games store it, so it must never change.
func scope(typ wire.ID, userID, key string) string {
	b := binary.LittleEndian.AppendUint32(nil, uint32(typ))
	b = binary.LittleEndian.AppendUint32(b, uint32(len(userID)))
	sum := sha256.Sum256(append(append(b, userID...), key...))
	return hex.EncodeToString(sum[:])
}

type handler func(context.Context, Attempt) (wire.Message, error)

func (g *guard) serve(ctx context.Context, userID, key string, req wire.Message, h handler) (wire.Message, error) {
	switch {
	case key == "":
		return nil, g.refuse(wire.Invalid("key", "min_len", "1"))
	case len(key) > maxKey:
		return nil, g.refuse(wire.Invalid("key", "max_len", strconv.Itoa(maxKey)))
	}
	key = scope(g.typ.ID, userID, key)
	if evenstep.IsDryRun(ctx) {
		return h(ctx, Attempt{Key: key})
	}
	fingerprint, err := records.Fingerprint(req)
	if err != nil {
		return nil, g.refuse(err)
	}
	deadline := time.Now().Add(g.Wait)
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 250*time.Millisecond) {
		record := new(recordpb.Request)
		revision, err := g.store.Read(ctx, key, record)
		begun := len(record.Fingerprint) > 0
		switch {
		case err != nil:
			return nil, g.refuse(err)
		case begun && !bytes.Equal(record.Fingerprint, fingerprint):
			return nil, g.refuse(wire.ErrKeyReused)
		case record.Answer != nil:
			g.count("replayed")
			return replay(record, g.newResponse())
		}
		record.Fingerprint = fingerprint
		c := &claim{guard: g, Attempt: Attempt{Key: key, MayHaveRun: begun}, record: record, revision: revision}
		if err := c.take(ctx); err == nil {
			return c.run(h)
		} else if !errors.Is(err, errOthers) {
			return nil, g.refuse(err)
		}
		if !time.Now().Before(deadline) {
			g.count("running")
			return nil, errRunning
		}
		if !pause.For(ctx, wait) {
			return nil, g.refuse(wire.ErrNoSession)
		}
	}
}

func (g *guard) count(result string) { g.requests.WithLabelValues(g.typ.Name, result).Inc() }

func (g *guard) refuse(err error) error {
	reason, ok := errors.AsType[*wire.Error](err)
	if !ok {
		reason = wire.ErrInternal
	}
	g.count(metrics.Label(reason))
	return err
}
