package evenstep_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

// A parcel describes a transfer.
type parcel struct{ testpb.Note }

var parcelType = wire.Type{ID: 0x09004003, Name: "parcel", Class: wire.Bulk}

func (*parcel) WireType() *wire.Type { return &parcelType }

// A rareParcel may be offered once a second.
type rareParcel struct{ testpb.Note }

var rareParcelType = wire.Type{ID: 0x09004103, Name: "rareParcel", Class: wire.Bulk, Rate: wire.Rate{PerSecond: 1}}

func (*rareParcel) WireType() *wire.Type { return &rareParcelType }

func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

type transferrer interface {
	Transfer(context.Context, wire.Message, io.Reader, wire.TransferOptions) error
}

// A shipment is a player and a server, one of which sends to the other.
type shipment struct {
	*rig
	ann     *player
	from    transferrer
	dir     netsim.Direction
	handler func(name string, in wire.Incoming) error
}

// eachWay runs test for an upload and for a download.
func eachWay(t *testing.T, test func(t *testing.T, s *shipment)) {
	for name, dir := range map[string]netsim.Direction{"upload": netsim.Up, "download": netsim.Down} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				s := &shipment{rig: newRig(t, evenstep.Config{}), dir: dir}
				evenstep.HandleBulk(s.srv, func(_ context.Context, _ *evenstep.Session, msg *parcel, in wire.Incoming) error {
					return s.handler(msg.Text, in)
				})
				s.ann = s.login("ann")
				client.OnBulk(s.ann.Client, func(msg *parcel, in wire.Incoming) error { return s.handler(msg.Text, in) })
				if s.from = s.ann; dir == netsim.Down {
					s.from = s.srv.Session("ann")
				}
				test(t, s)
			})
		})
	}
}

func (s *shipment) send(name string, r io.Reader) error {
	return s.from.Transfer(context.Background(), &parcel{testpb.Note{Text: name}}, r, wire.TransferOptions{})
}

func (s *shipment) sendLater(data []byte) <-chan error {
	return later(func() error { return s.send("", bytes.NewReader(data)) })
}

// expect makes the handler read everything, and note the outcome.
func (s *shipment) expect(want []byte) {
	s.handler = func(_ string, in wire.Incoming) error {
		got, err := io.ReadAll(in)
		s.events.add("%s %t", key(err), bytes.Equal(got, want))
		return err
	}
}

func (s *shipment) crossed() int {
	stats := s.ann.link.Stats()
	if s.dir == netsim.Up {
		return int(stats.Up.StreamBytes)
	}
	return int(stats.Down.StreamBytes)
}

func (s *shipment) narrow() {
	s.ann.link.SetProfile(netsim.Profile{RTT: rtt, Up: 100_000, Down: 100_000})
}

func TestTransferArrivesWithItsDescriptionAndProgress(t *testing.T) {
	eachWay(t, func(t *testing.T, s *shipment) {
		for _, size := range []int{0, 1, 255, 32 << 10, 3_000_001} {
			data := noise(size)
			s.handler = func(name string, in wire.Incoming) error {
				got, err := io.ReadAll(in)
				s.events.add("%s %d %d %t", name, in.Size(), in.Offset(), bytes.Equal(got, data))
				return err
			}
			var last, calls int64
			must(t, s.from.Transfer(t.Context(), &parcel{testpb.Note{Text: "map"}}, iotest.DataErrReader(bytes.NewReader(data)),
				wire.TransferOptions{Size: int64(size), Progress: func(n int64) {
					if n <= last {
						t.Errorf("progress went from %d to %d", last, n)
					}
					last, calls = n, calls+1
				}}))
			s.events.want(fmt.Sprintf("map %d %[1]d true", size))
			wantEqual(t, "last progress", last, int64(size))
			wantEqual(t, "progress on the way", calls >= int64(size>>18), true)
		}
		wantEqual(t, "transfers", s.metric("transfers_total"), 5)
		wantEqual(t, "bytes", s.metric("transfer_bytes_total"), 1+255+32<<10+3_000_001)
	})
}

func TestTransferGoesOnWhereACutStoppedIt(t *testing.T) {
	eachWay(t, func(t *testing.T, s *shipment) {
		data := noise(1 << 20)
		s.narrow()
		s.expect(data)
		done, random := s.sendLater(data), rand.New(rand.NewPCG(1, 1))
		for len(done) == 0 {
			s.ann.link.CutAfter(netsim.Both, 1+random.IntN(20_000))
			s.ann.Wake()
			pass(300 * time.Millisecond)
		}
		must(t, <-done)
		s.events.want("<nil> true")
		wantBetween(t, "resumes", s.metric("resumes_total"), 50, 1000)
		wantBetween(t, "bytes on the link", s.crossed(), len(data), len(data)*5/4)
	})
}

func TestTransferOutlastsAnOutageLongerThanAStall(t *testing.T) {
	eachWay(t, func(t *testing.T, s *shipment) {
		data := noise(300_000)
		s.narrow()
		s.expect(data)
		done := s.sendLater(data)
		pass(time.Second)
		s.ann.goOffline()
		pass(100 * time.Second)
		s.ann.goOnline()
		must(t, <-done)
		s.events.want("<nil> true")
	})
}

func TestResumedTransferSendsOnlyTheRestAndChecksTheWhole(t *testing.T) {
	eachWay(t, func(t *testing.T, s *shipment) {
		data := noise(1_000_000)
		resume := func(prefix []byte) error {
			s.handler = func(_ string, in wire.Incoming) error {
				must(t, in.Resume(bytes.NewReader(prefix)))
				rest, err := io.ReadAll(in)
				s.events.add("%s %d %t", key(err), len(rest), in.Resume(bytes.NewReader(nil)) != nil)
				return err
			}
			return s.send("", bytes.NewReader(data))
		}
		must(t, resume(data[:900_001]))
		must(t, resume(data))
		s.events.want("<nil> 99999 true", "<nil> 0 true")
		wantBetween(t, "bytes on the link", s.crossed(), 100_000, 110_000)

		wantError(t, resume(data[1:900_001]), wire.ErrTransferCorrupt)
		wantError(t, resume(noise(1_000_001)), wire.ErrTransferCorrupt)
		s.events.want("transfer_corrupt 100000 true", "transfer_corrupt 0 true")
	})
}

func TestTransferFailsAtBothEndsAndCostsNothingElse(t *testing.T) {
	eachWay(t, func(t *testing.T, s *shipment) {
		data := noise(2 << 20)
		whole := func() io.Reader { return bytes.NewReader(data) }
		s.handler = func(name string, in wire.Incoming) error {
			_, err := io.CopyN(io.Discard, in, 1<<20)
			switch {
			case err != nil:
				s.events.add("%s", key(err))
				return err
			case name == "refuse":
				return fmt.Errorf("wrapped: %w", errNoGold)
			case name == "fail":
				return errors.New("secret")
			case name == "panic":
				panic("secret")
			}
			return nil
		}
		wantError(t, s.send("refuse", whole()), errNoGold)
		for _, name := range []string{"fail", "panic"} {
			err := s.send(name, whole())
			wantError(t, err, wire.ErrInternal)
			wantEqual(t, "leaked", strings.Contains(err.Error(), "secret"), false)
		}
		wantError(t, s.from.Transfer(t.Context(), new(rareParcel), whole(), wire.TransferOptions{}), wire.ErrUnknownMessage)
		wantError(t, s.send(strings.Repeat("x", 256<<10), whole()), wire.ErrTooLarge)
		s.events.want()

		wantError(t, s.send("", io.MultiReader(bytes.NewReader(data[:5000]), iotest.ErrReader(io.ErrClosedPipe))), io.ErrClosedPipe)
		s.events.want("transfer_cancelled")
		ctx, cancel := context.WithCancel(t.Context())
		wantError(t, s.from.Transfer(ctx, new(parcel), whole(), wire.TransferOptions{Progress: func(int64) { cancel() }}), context.Canceled)
		s.events.want("transfer_cancelled")
		for _, size := range []int64{999, 1001} {
			wantError(t, s.from.Transfer(t.Context(), new(parcel), bytes.NewReader(data[:1000]), wire.TransferOptions{Size: size}), wire.ErrTransferCorrupt)
			s.events.want("transfer_corrupt")
		}

		must(t, s.send("stop reading early", whole()))
		s.ann.states.want()
	})
}

func TestOnlyABulkNotifyDescribesATransfer(t *testing.T) {
	eachWay(t, func(t *testing.T, s *shipment) {
		wantEqual(t, "refused", s.from.Transfer(t.Context(), new(testpb.Note), nil, wire.TransferOptions{}) != nil, true)
		wantEqual(t, "refused", s.from.Transfer(t.Context(), new(parcel), nil, wire.TransferOptions{Size: -1}) != nil, true)
		p := s.peer().login("bob")
		p.write(p.numbered(new(parcel)))
		wantEqual(t, "refused as a plain notify", p.await(parcelType.ID).Error, true)
	})
}

// A meter is an endless source that counts what is taken from it.
type meter struct{ atomic.Int64 }

func (m *meter) Read(b []byte) (int, error) {
	m.Add(int64(len(b)))
	return len(b), nil
}

func TestReaderThatStopsHoldsTheSourceBackUntilTheStall(t *testing.T) {
	eachWay(t, func(t *testing.T, s *shipment) {
		s.handler = func(_ string, in wire.Incoming) error {
			_, _ = in.Read(make([]byte, 1))
			time.Sleep(90 * time.Second)
			_, err := in.Read(make([]byte, 1))
			s.events.add("%s", key(err))
			return err
		}
		var source meter
		done := later(func() error { return s.send("", &source) })
		pass(50 * time.Second)
		s.ann.echo("control still passes")
		wantBetween(t, "bytes read", int(source.Load()), 512<<10, 700<<10)
		wantError(t, <-done, wire.ErrTransferStalled)
		pass(time.Minute)
		s.events.want("transfer_stalled")
	})
}

func TestSourceThatStopsStallsTheReceiver(t *testing.T) {
	eachWay(t, func(t *testing.T, s *shipment) {
		s.expect(nil)
		r, w := io.Pipe()
		done := later(func() error { return s.send("", r) })
		pass(61 * time.Second)
		s.events.want("transfer_stalled true")
		must(t, w.Close())
		wantError(t, <-done, wire.ErrTransferStalled)
	})
}

func TestTransfersBeyondFourWaitTheirTurn(t *testing.T) {
	eachWay(t, func(t *testing.T, s *shipment) {
		var running atomic.Int64
		s.narrow()
		s.handler = func(_ string, in wire.Incoming) error {
			running.Add(1)
			defer running.Add(-1)
			_, err := io.Copy(io.Discard, in)
			return err
		}
		var all []<-chan error
		for range 9 {
			all = append(all, s.sendLater(noise(2_000_000))) // the last waits for longer than a stall
		}
		settle()
		wantEqual(t, "handlers", running.Load(), 4)
		for _, done := range all {
			must(t, <-done)
		}
	})
}

func TestTrickleAndManySmallTransfersAreNoAbuse(t *testing.T) {
	eachWay(t, func(t *testing.T, s *shipment) {
		s.ann.link.SetProfile(netsim.Profile{})
		s.handler = func(string, wire.Incoming) error { return nil }
		r, w := io.Pipe()
		done := later(func() error { return s.send("", r) })
		for range 5000 {
			_, _ = w.Write([]byte{1})
			time.Sleep(100 * time.Microsecond)
		}
		must(t, w.Close())
		must(t, <-done)
		for range 3000 {
			must(t, s.send("", bytes.NewReader(make([]byte, 300))))
		}
		s.ann.states.want()
	})
}

func TestResyncAndTheSessionsEndInterruptATransfer(t *testing.T) {
	eachWay(t, func(t *testing.T, s *shipment) {
		data := noise(1 << 20)
		s.narrow()
		s.expect(data)
		done := s.sendLater(data)
		pass(time.Second)
		s.ann.goOffline()
		settle()
		for s.srv.Session("ann").Send(&testpb.Note{Padding: data[:100_000]}) == nil {
		}
		s.ann.goOnline()
		wantError(t, <-done, wire.ErrTransferInterrupted)
		s.events.want("transfer_interrupted false")

		must(t, <-s.sendLater(data))
		s.events.want("<nil> true")

		done = s.sendLater(data)
		pass(time.Second)
		s.srv.Session("ann").Kick(nil)
		err := <-done
		wantError(t, err, wire.ErrTransferInterrupted)
		wantError(t, err, wire.ErrKicked)
		wantEqual(t, "outcome unknown", errors.Is(err, wire.ErrOutcomeUnknown), false)
		s.events.want("transfer_interrupted false")
		wantError(t, <-s.sendLater(data), wire.ErrNoSession)
	})
}

func TestHandlerMayTransferAndMiddlewareSeesUploads(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var r *rig
		r = newRig(t, evenstep.Config{OnLogin: func(context.Context, *evenstep.Session) {
			time.Sleep(time.Second)
			r.events.add("login")
		}})
		r.srv.Use(func(next evenstep.Handler) evenstep.Handler {
			return func(ctx context.Context, s *evenstep.Session, msg wire.Message) (wire.Message, error) {
				if p, ok := msg.(*parcel); ok && p.Text == "forbidden" {
					return nil, errNoGold
				}
				return next(ctx, s, msg)
			}
		})
		r.onDo(func(ctx context.Context, s *evenstep.Session, text string) (string, error) {
			return "", s.Transfer(ctx, new(parcel), strings.NewReader(text), wire.TransferOptions{})
		})
		evenstep.HandleBulk(r.srv, func(context.Context, *evenstep.Session, *parcel, wire.Incoming) error {
			r.events.add("upload")
			return nil
		})
		ann := r.login("ann")
		stop := client.OnBulk(ann.Client, func(_ *parcel, in wire.Incoming) error {
			return ann.Transfer(t.Context(), new(parcel), in, wire.TransferOptions{})
		})
		must(t, ann.Transfer(t.Context(), new(parcel), strings.NewReader("early"), wire.TransferOptions{}))
		mustDo(t, ann.Client, "there and back")
		wantError(t, ann.Transfer(t.Context(), &parcel{testpb.Note{Text: "forbidden"}}, new(meter), wire.TransferOptions{}), errNoGold)
		r.events.want("login", "upload", "upload")
		stop()
		wantDoError(t, ann.Client, "", wire.ErrUnknownMessage)
	})
}

func TestUploadsKeepToTheirSizeAndRate(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{UploadBytes: 5000}})
		evenstep.HandleBulk(r.srv, func(_ context.Context, _ *evenstep.Session, _ *rareParcel, in wire.Incoming) error {
			_, err := io.Copy(io.Discard, in)
			r.events.add("%s", key(err))
			return err
		})
		ann, start := r.login("ann"), time.Now()
		upload := func(size int, declared int64) error {
			return ann.Transfer(t.Context(), new(rareParcel), bytes.NewReader(noise(size)), wire.TransferOptions{Size: declared})
		}
		must(t, upload(5000, 5000))
		must(t, upload(5000, 0))
		wantError(t, upload(5001, 0), wire.ErrTooLarge)
		wantBetween(t, "three offers", time.Since(start), 2*time.Second, 2500*time.Millisecond)
		wantError(t, upload(5001, 5001), wire.ErrTooLarge)
		r.events.want("<nil>", "<nil>", "too_large")
		r.wantMetric(`transfers_total{direction="upload",result="evenstep.too_large"}`, 2)
	})
}

func TestShutdownCancelsAnUploadAndSavesAfterItsHandler(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var r *rig
		r = newRig(t, evenstep.Config{OnEnd: func(*evenstep.Session, error) { r.events.add("end") }})
		evenstep.HandleBulk(r.srv, func(ctx context.Context, _ *evenstep.Session, _ *parcel, in wire.Incoming) error {
			_, err := io.Copy(io.Discard, in)
			<-ctx.Done()
			time.Sleep(3 * time.Second)
			r.events.add("handled")
			return err
		})
		ann := r.login("ann")
		done := later(func() error {
			return ann.Transfer(t.Context(), new(parcel), strings.NewReader("x"), wire.TransferOptions{})
		})
		settle()
		r.stop()
		must(t, r.served())
		r.events.want("handled", "end")
		r.wantNothingLeft()
		ann.Close()
		wantError(t, <-done, wire.ErrOutcomeUnknown)
	})
}

func TestFloodsOfTransferFramesAndOffersAreRefused(t *testing.T) {
	unnumbered := func(id wire.ID, values ...uint64) []byte {
		var body []byte
		for _, v := range values {
			body = binary.AppendUvarint(body, v)
		}
		return frame.Append(nil, &frame.Frame{Message: frame.Message{ID: id, Body: body}})
	}
	offer := func(p *peer, number uint64) []byte {
		return p.numbered(&syspb.BulkOffer{Transfer: number, Id: uint32(parcelType.ID)})
	}
	for name, c := range map[string]struct {
		send   func(p *peer)
		reason *wire.Error
		final  bool
	}{
		"data without a transfer": {func(p *peer) { p.write(bytes.Repeat(unnumbered(0xB03, 1, 0, 7), 2100)) }, wire.ErrAbuse, false},
		"acks of another":         {func(p *peer) { p.write(offer(p, 1), bytes.Repeat(unnumbered(0xC03, 9, 0, 0, 0), 2100)) }, wire.ErrAbuse, false},
		"data before the ack":     {func(p *peer) { p.write(offer(p, 1), unnumbered(0xB03, 1, 0, 7)) }, wire.ErrProtocol, false},
		"a fifth offer":           {func(p *peer) { p.write(offer(p, 1), offer(p, 2), offer(p, 3), offer(p, 4), offer(p, 5)) }, wire.ErrAbuse, true},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, evenstep.Config{})
				evenstep.HandleBulk(r.srv, func(ctx context.Context, _ *evenstep.Session, _ *parcel, _ wire.Incoming) error {
					<-ctx.Done()
					return nil
				})
				p := r.peer().login("ann")
				c.send(p)
				p.wantClose(c.reason, c.final)
			})
		})
	}
}

// BenchmarkTransfer downloads over TCP on loopback, both ends in one process.
func BenchmarkTransfer(b *testing.B) {
	srv := evenstep.NewServer(evenstep.Config{})
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	go func() { _ = srv.Serve(b.Context(), ln) }()
	c := client.New(client.Config{URL: ln.Addr().String()})
	defer c.Close()
	client.OnBulk(c, func(*parcel, wire.Incoming) error { return nil })
	if err := c.Connect(b.Context()); err != nil {
		b.Fatal(err)
	}
	const size = 64 << 20
	b.SetBytes(size)
	for b.Loop() {
		if err := srv.Session(c.UserID()).Transfer(b.Context(), new(parcel), io.LimitReader(new(meter), size), wire.TransferOptions{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestOffersThatAreRefusedAtOnceStillCountAsAbuse(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{Rate: wire.Rate{PerSecond: 1}}})
		evenstep.HandleBulk(r.srv, func(context.Context, *evenstep.Session, *parcel, wire.Incoming) error { return nil })
		ann := r.login("ann")
		for range 200 {
			_ = ann.Transfer(t.Context(), new(parcel), bytes.NewReader(nil), wire.TransferOptions{Size: 1 << 40})
		}
		wantError(t, ann.Err(), wire.ErrAbuse)
	})
}
