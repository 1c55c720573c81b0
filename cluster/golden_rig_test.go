package cluster_test

import (
	"errors"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/golden"
	"github.com/evenstep/evenstep/internal/records/recordpb"
)

// A dump is all that NATS holds, by the names of its streams.
type dump map[string]*dumpedStream

type dumpedStream struct {
	Config    jetstream.StreamConfig
	Consumers []jetstream.ConsumerConfig `json:",omitempty"`
	Messages  []dumpedMessage
}

type dumpedMessage struct {
	Subject string
	Header  nats.Header `json:",omitempty"`
	Data    golden.Bytes
}

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func dumpOf(t *testing.T, url string) dump {
	ctx, js, d := t.Context(), brokertest.Open(t, url).JetStream(), dump{}
	for info := range js.ListStreams(ctx).Info() {
		stream, s := sure(js.Stream(ctx, info.Config.Name)), &dumpedStream{Config: info.Config}
		d[info.Config.Name] = s
		for consumer := range stream.ListConsumers(ctx).Info() {
			if consumer.Config.Durable != "" {
				s.Consumers = append(s.Consumers, consumer.Config)
			}
		}
		for next := uint64(1); ; {
			m, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(">"))
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				break
			}
			next = sure(m, err).Sequence + 1
			maps.DeleteFunc(m.Header, func(name string, _ []string) bool { // these were for that one write or read
				return name != "KV-Operation" && name != jetstream.MsgRollup && name != jetstream.MsgTTLHeader
			})
			s.Messages = append(s.Messages, dumpedMessage{m.Subject, m.Header, m.Data})
		}
	}
	return d
}

// load returns the URL of a new NATS that holds d.
func (d dump) load(t *testing.T) string {
	url := brokertest.One(t).URL()
	ctx, js := t.Context(), brokertest.Open(t, url).JetStream()
	for _, s := range d {
		stream := sure(js.CreateStream(ctx, s.Config))
		for _, consumer := range s.Consumers {
			sure(stream.CreateConsumer(ctx, consumer))
		}
		for _, m := range s.Messages {
			sure(js.PublishMsg(ctx, &nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}))
		}
	}
	return url
}

var (
	doomsday = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
	jsonTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT[^"]+`)
)

// postpone moves the ends of mutes, letters and receipts to doomsday, which no
// service allows, so that a stored dump does not expire.
func (d dump) postpone() dump {
	for name, s := range d {
		for i := range s.Messages {
			m := &s.Messages[i]
			if strings.Contains(name, "mutes") {
				m.Data = jsonTime.ReplaceAll(m.Data, []byte(doomsday.Format(time.RFC3339)))
			} else if box := new(recordpb.Mailbox); name == "evenstep_mail" && proto.Unmarshal(m.Data[1:], box) == nil {
				for _, l := range box.Letters {
					l.Expires = doomsday.UnixMilli()
				}
				for _, r := range box.Receipts {
					r.Until = doomsday.UnixMilli()
				}
				m.Data = sure(proto.MarshalOptions{}.MarshalAppend(m.Data[:1:1], box))
			}
		}
	}
	return d
}
