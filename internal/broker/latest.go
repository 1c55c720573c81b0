package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// readTimeout bounds a read whose context has no deadline, as JetStream's are.
	readTimeout = 5 * time.Second
	// maxKey keeps a subject short of what NATS hangs up on.
	maxKey          = 3000
	operationHeader = "KV-Operation"
)

// Latest is kv.Get, answered by the bucket's leader and never by a follower that
// lags. A key that is missing or deleted gives jetstream.ErrKeyNotFound, and an
// outage wire.ErrUnavailable.
//
// A leader that is cut off from its peers answers until it notices, so whatever
// must be exclusive has to rest on a compare-and-swap as well.
func (b *Broker) Latest(ctx context.Context, kv jetstream.KeyValue, key string) (jetstream.KeyValueEntry, error) {
	e, err := b.Last(ctx, kv, key)
	if err == nil && e.Operation() != jetstream.KeyValuePut {
		return nil, jetstream.ErrKeyNotFound
	}
	return e, err
}

// Last is Latest, but returns the marker of a deleted key too, whose revision a
// compare-and-swap needs.
func (b *Broker) Last(ctx context.Context, kv jetstream.KeyValue, key string) (jetstream.KeyValueEntry, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	return b.read(ctx, kv, server.JSApiMsgGetRequest{LastFor: keys(kv) + key})
}

// Next returns, from the leader, the first entry or marker after a revision, or
// jetstream.ErrKeyNotFound if there is none.
func (b *Broker) Next(ctx context.Context, kv jetstream.KeyValue, revision uint64) (jetstream.KeyValueEntry, error) {
	return b.read(ctx, kv, server.JSApiMsgGetRequest{Seq: revision + 1, NextFor: keys(kv) + ">"})
}

func checkKey(key string) error {
	if key == "" || len(key) > maxKey || strings.ContainsAny(key, "*> \t\r\n") {
		return jetstream.ErrInvalidKey
	}
	return nil
}

func keys(kv jetstream.KeyValue) string { return "$KV." + kv.Bucket() + "." }

// read asks by hand, because the client prefers a direct get wherever the stream
// allows one, and every bucket does.
func (b *Broker) read(ctx context.Context, kv jetstream.KeyValue, request server.JSApiMsgGetRequest) (jetstream.KeyValueEntry, error) {
	if !b.Connected() {
		return nil, Unavailable(nats.ErrDisconnected)
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, readTimeout)
		defer cancel()
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	reply, err := b.conn.RequestWithContext(ctx, fmt.Sprintf(server.JSApiMsgGetT, "KV_"+kv.Bucket()), body)
	if err != nil {
		return nil, Unavailable(err)
	}
	var answer struct {
		Error   *jetstream.APIError
		Message *server.StoredMsg
	}
	switch err := json.Unmarshal(reply.Data, &answer); {
	case err != nil:
		return nil, fmt.Errorf("read NATS bucket %s: %w", kv.Bucket(), err)
	case answer.Error != nil && answer.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound:
		return nil, jetstream.ErrKeyNotFound
	case answer.Error != nil:
		return nil, Unavailable(answer.Error)
	case answer.Message == nil:
		return nil, jetstream.ErrInvalidJetStreamResponse
	}
	e := &entry{bucket: kv.Bucket(), key: strings.TrimPrefix(answer.Message.Subject, keys(kv)), stored: answer.Message}
	if len(e.stored.Header) > 0 {
		header, err := nats.DecodeHeadersMsg(e.stored.Header)
		if err != nil {
			return nil, fmt.Errorf("read NATS bucket %s: %w", kv.Bucket(), err)
		}
		if op := header.Get(operationHeader); op == "DEL" {
			e.op = jetstream.KeyValueDelete
		} else if op == "PURGE" || header.Get(jetstream.MarkerReasonHeader) != "" {
			e.op = jetstream.KeyValuePurge
		}
	}
	return e, nil
}

type entry struct {
	bucket, key string
	stored      *server.StoredMsg
	op          jetstream.KeyValueOp
}

func (e *entry) Bucket() string                  { return e.bucket }
func (e *entry) Key() string                     { return e.key }
func (e *entry) Value() []byte                   { return e.stored.Data }
func (e *entry) Revision() uint64                { return e.stored.Sequence }
func (e *entry) Created() time.Time              { return e.stored.Time }
func (e *entry) Delta() uint64                   { return 0 }
func (e *entry) Operation() jetstream.KeyValueOp { return e.op }
