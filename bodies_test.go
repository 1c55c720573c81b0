package evenstep_test

import (
	"bytes"
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/binary"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/compress"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

// A middlebox sits where a proxy that ends TLS would: it sees every frame of
// one client, and may alter it.
type middlebox struct {
	path *netsim.Link

	mu    sync.Mutex
	seen  []frame.Message // with batches taken apart
	up    []byte
	alter func(*frame.Frame)
}

func (b *middlebox) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := b.path.Dial(ctx, network, addr)
	if err != nil || network != "tcp" {
		return conn, err
	}
	return &boxedConn{Conn: conn, box: b}, nil
}

// once applies change to the next frame with that id.
func (b *middlebox) once(id wire.ID, change func(*frame.Frame)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.alter = func(f *frame.Frame) {
		if f.ID == id {
			b.alter = nil
			change(f)
		}
	}
}

func (b *middlebox) relay(d *frame.Decoder, in []byte, up bool) (out []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	d.Allow(1 << 20)
	d.Feed(bytes.Clone(in))
	for f := new(frame.Frame); d.Next(f); {
		f.Body = bytes.Clone(f.Body)
		if b.alter != nil {
			b.alter(f)
		}
		out = frame.Append(out, f)
		if !f.Batch {
			b.seen = append(b.seen, f.Message)
		}
		for rest := f.Body; f.Batch && len(rest) > 0; {
			var m frame.Message
			rest = rest[frame.ParseRecord(&m, rest):]
			b.seen = append(b.seen, m)
		}
	}
	if up {
		b.up = append(b.up, out...)
	}
	return out
}

// take returns the messages seen since the last call: all, or those with that id.
func (b *middlebox) take(id wire.ID) []frame.Message {
	b.mu.Lock()
	defer b.mu.Unlock()
	seen := b.seen
	b.seen = nil
	return slices.DeleteFunc(seen, func(m frame.Message) bool { return id != 0 && m.ID != id })
}

func (b *middlebox) wantCodec(t *testing.T, id wire.ID, copies int, want compress.Codec) {
	t.Helper()
	settle()
	seen := b.take(id)
	wantEqual(t, "copies", len(seen), copies)
	for _, m := range seen {
		wantEqual(t, "codec", compress.Codec(m.Codec), want)
	}
}

type boxedConn struct {
	net.Conn
	box      *middlebox
	up, down frame.Decoder
	unread   []byte
}

func (c *boxedConn) Write(b []byte) (int, error) {
	_, err := c.Conn.Write(c.box.relay(&c.up, b, true))
	return len(b), err
}

func (c *boxedConn) Read(b []byte) (int, error) {
	for len(c.unread) == 0 {
		n, err := c.Conn.Read(b)
		if err != nil {
			return 0, err
		}
		c.unread = c.box.relay(&c.down, b[:n], false)
	}
	n := copy(b, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// behindMiddlebox returns a player that is not yet connected.
func (r *rig) behindMiddlebox(config client.Config) (*player, *middlebox) {
	box := &middlebox{path: r.link()}
	config.URL, config.Dial = "game.test:7470", box.dial
	p := newPlayer(r.t, config)
	p.link = box.path
	return p, box
}

var allCodecs = []compress.Codec{compress.LZ4, compress.Zstd, compress.Zlib, compress.Snappy}

func compressing() evenstep.Config { return evenstep.Config{Compression: []string{}} }

func TestBodyIsCompressedOnlyWhenThatIsCalledForAndHelps(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, compressing())
		sendBack[testpb.Note](r)
		sendBack[testpb.Terse](r)
		sendBack[testpb.Verbatim](r)
		sendBack[testpb.Move](r)
		sendBack[testpb.News](r)
		p, box := r.behindMiddlebox(client.Config{Token: "ann"})
		p.connect()
		text := func(n int) string { return strings.Repeat("a", n) }
		for _, c := range []struct {
			msg  wire.Message
			want compress.Codec
		}{
			{&testpb.Terse{Text: text(63 - 2)}, compress.None},
			{&testpb.Terse{Text: text(64 - 2)}, compress.LZ4},
			{&testpb.Note{Text: text(256 - 3)}, compress.None},
			{&testpb.Note{Text: text(257 - 3)}, compress.LZ4},
			{&testpb.Note{Padding: randomBytes(5000)}, compress.None},
			{&testpb.Verbatim{Text: text(5000)}, compress.None},
			{&testpb.Move{Padding: make([]byte, 5000)}, compress.LZ4},
			{&testpb.News{Padding: make([]byte, 5000)}, compress.LZ4},
		} {
			must(t, p.Send(c.msg))
			box.wantCodec(t, idOf(c.msg), 2, c.want)
		}
		p.inbox.want(text(256-3), text(257-3), "")
	})
}

func TestEachMemberOfARoomGetsItsOwnCodec(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, compressing())
		onRoomDo(r.defineChat(evenstep.RoomConfig[chat]{}), func(m *evenstep.Member, text string) error {
			return m.Publish(&testpb.TableView{Banner: text})
		})
		long := strings.Repeat("all work and no play ", 500)
		codecs := append([]compress.Codec{compress.None}, allCodecs...)
		var players []*player
		var boxes []*middlebox
		for _, codec := range codecs {
			p, box := r.behindMiddlebox(client.Config{Token: codec.String(), Compression: []string{codec.String()}})
			seat := p.connect().join("chat")
			p.echo(long)
			box.wantCodec(t, idOf(&testpb.EchoRsp{}), 1, codec)
			for _, banner := range []string{long, long + "!"} { // whole, then a change
				mustDo(t, seat, banner)
				box.wantCodec(t, idOf(&testpb.TableView{}), 1, codec)
				wantEqual(t, "the view", client.View[testpb.TableView](seat).Banner == banner, true)
			}
			players, boxes = append(players, p), append(boxes, box)
		}
		say(t, players[0].Seats()[0], long)
		for i, p := range players {
			p.inbox.want(long)
			if i > 0 {
				boxes[i].wantCodec(t, idOf(&testpb.Note{}), 1, codecs[i])
			}
		}
	})
}

func TestCompressionBombsAreRefusedWithMemoryFlat(t *testing.T) {
	for _, codec := range allCodecs {
		t.Run(codec.String(), func(t *testing.T) {
			const size, bombs = 2 << 20, 10
			honest, _ := codec.Append(nil, make([]byte, size))
			_, n := binary.Uvarint(honest)
			lying := append(binary.AppendUvarint(nil, 1000), honest[n:]...)
			simulate(t, func(t *testing.T) {
				r := newRig(t, compressing())
				p := r.peer()
				p.write(link.AppendSystem(nil, &syspb.HelloReq{Version: link.Version, Features: []string{codec.String()}}), loginAs("ann"))
				p.read(new(syspb.LoginRsp))
				try := func(flag compress.Codec, body []byte, want *wire.Error) {
					t.Helper()
					p.sent++
					p.write(frame.Append(nil, &frame.Frame{Seq: p.sent, Message: frame.Message{ID: idOf(&testpb.EchoReq{}), Call: 1, Codec: uint8(flag), Body: body}}))
					wantError(t, link.ParseRefusal(p.await(idOf(&testpb.EchoRsp{})).Body), want)
				}
				other := codec%compress.Snappy + 1
				small, _ := other.Append(nil, make([]byte, 1000))
				try(other, small, wire.ErrBadBody)
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				for range bombs {
					try(codec, honest, wire.ErrTooLarge)
					try(codec, lying, wire.ErrBadBody)
				}
				runtime.ReadMemStats(&after)
				// The test's own copies of the bombs count too.
				wantBetween(t, "bytes allocated for each bomb", int(after.TotalAlloc-before.TotalAlloc)/(2*bombs), 0, size/2)
				r.wantMetric("messages_refused_total", 2*bombs+1)
			})
		})
	}
}

func newSealKey(t *testing.T) *ecdh.PrivateKey {
	key, err := ecdh.X25519().GenerateKey(rand.Reader)
	must(t, err)
	return key
}

// newSealingRig returns a server that sends the sealed types back, and the
// configuration of a client that pins its key.
func newSealingRig(t *testing.T) (*rig, client.Config) {
	config := compressing()
	config.SealKeys = []*ecdh.PrivateKey{newSealKey(t)}
	r := newRig(t, config)
	evenstep.HandleNotify(r.srv, func(_ context.Context, _ *evenstep.Session, w *testpb.Whisper) error {
		r.events.add("%s", w.Text)
		return nil
	})
	sendBack[testpb.SecretMove](r)
	sendBack[testpb.SecretNews](r)
	evenstep.Handle(r.srv, func(_ context.Context, _ *evenstep.Session, req *testpb.TellReq) (*testpb.TellRsp, error) {
		if strings.HasSuffix(req.Text, "fail") {
			return nil, errNoGold.With("text", req.Text)
		}
		return &testpb.TellRsp{Text: req.Text}, nil
	})
	evenstep.Handle(r.srv, func(_ context.Context, _ *evenstep.Session, req *testpb.AskReq) (*testpb.AskRsp, error) {
		return &testpb.AskRsp{Text: req.Text}, nil
	})
	return r, client.Config{Token: "ann", ServerKey: config.SealKeys[0].PublicKey()}
}

func (p *player) tell(text string) {
	p.t.Helper()
	rsp, err := client.Call(p.t.Context(), p.Client, &testpb.TellReq{Text: text})
	must(p.t, err)
	wantEqual(p.t, "the answer", rsp.Text, text)
}

func TestNothingSecretCrossesAMiddlebox(t *testing.T) {
	simulate(t, func(t *testing.T) {
		const word = "swordfish"
		secret := strings.Repeat(word, 3000) // would compress, and takes two pieces
		r, config := newSealingRig(t)
		evenstep.On(r.defineChat(evenstep.RoomConfig[chat]{}), func(c *chat, m *evenstep.Member, w *testpb.Whisper) error {
			must(t, m.Publish(&testpb.SecretView{Text: w.Text}))
			must(t, m.Publish(&testpb.SecretView{Text: w.Text + "!"}))
			must(t, m.Send(&testpb.Note{Text: "open", Padding: randomBytes(20_000)}))
			return c.room.Broadcast(w)
		})
		config.Token = word
		p, box := r.withLane().behindMiddlebox(config)
		p.link.SetProfile(netsim.Profile{RTT: rtt, BlockUDP: true})
		moves, news, whispers := collect[testpb.SecretMove](p), collect[testpb.SecretNews](p), collect[testpb.Whisper](p)
		seat := p.connect().join("chat")
		for range 2 {
			p.tell(secret)
			_, err := client.Call(t.Context(), p.Client, &testpb.TellReq{Text: word + "fail"})
			wantError(t, err, errNoGold)
			asked, err := client.Call(t.Context(), p.Client, &testpb.AskReq{Text: word})
			must(t, err)
			wantEqual(t, "the answer", asked.Text, word)
			must(t, p.Send(&testpb.SecretMove{Text: secret}))
			must(t, p.Send(&testpb.SecretNews{Text: secret}))
			must(t, seat.Send(&testpb.Whisper{Text: secret}))
			p.inbox.want("open")
			wantEqual(t, "all came", moves.take()[0].Text == secret && news.take()[0].Text == secret && whispers.take()[0].Text == secret, true)
			wantEqual(t, "the view", client.View[testpb.SecretView](seat).Text == secret+"!", true)
			p.link.Cut() // a resume keeps the keys
			pass(time.Second)
		}
		r.wantMetric("logins_total", 1)
		mustSeal := map[wire.ID]int{idOf(&syspb.LoginReq{}): 0, idOf(&syspb.LoginRsp{}): 0, idOf(&syspb.LaneRsp{}): 0}
		for _, m := range box.take(0) {
			_, must := mustSeal[m.ID]
			if bytes.Contains(m.Body, []byte(word)) || m.Sealed && m.Codec != 0 || must && !m.Sealed {
				t.Errorf("%v is exposed", m.ID)
			}
			if must {
				mustSeal[m.ID]++
			}
		}
		for id, count := range mustSeal {
			wantEqual(t, id.String(), count, 1)
		}

		p.link.SetProfile(netsim.Profile{RTT: rtt})
		pass(3 * time.Second)
		r.wantLane(p, true)
		must(t, p.Send(&testpb.SecretMove{Text: secret}))
		settle()
		wantEqual(t, "sealed moves on the lane", len(moves.take()), 1)
	})
}

func TestClientConnectsOnlyToAServerThatHasItsPinnedKey(t *testing.T) {
	simulate(t, func(t *testing.T) {
		old, current := newSealKey(t), newSealKey(t)
		r := newRig(t, evenstep.Config{SealKeys: []*ecdh.PrivateKey{current, old}})
		for user, key := range map[string]*ecdh.PrivateKey{"ann": old, "bob": current} {
			r.player(client.Config{Token: user, ServerKey: key.PublicKey()}).connect().echo("hi")
		}
		wantError(t, r.player(client.Config{Token: "cat", ServerKey: newSealKey(t).PublicKey()}).tryConnect(time.Minute), wire.ErrSealingRequired)

		p, box := r.behindMiddlebox(client.Config{Token: "dan", ServerKey: old.PublicKey()})
		box.once(idOf(&syspb.HelloReq{}), func(f *frame.Frame) { f.Body = link.Encode(&syspb.HelloReq{Version: link.Version}).Body })
		wantError(t, p.tryConnect(time.Minute), wire.ErrSealingRequired)
		wantEqual(t, "logins sent after a downgrade", len(box.take(idOf(&syspb.LoginReq{}))), 0)
	})
}

func TestAlteredHelloFailsTheLogin(t *testing.T) {
	for _, msg := range []wire.Message{&syspb.HelloReq{}, &syspb.HelloRsp{}} {
		simulate(t, func(t *testing.T) {
			r, config := newSealingRig(t)
			p, box := r.behindMiddlebox(config)
			box.once(idOf(msg), func(f *frame.Frame) { f.Body = append(f.Body, 0xF8, 0x07, 1) }) // an unknown field
			p.connect()
			r.wantMetric(`connections_closed_total{reason="evenstep.bad_seal"}`, 1)
			r.wantMetric("logins_total", 1)
		})
	}
}

func TestRecordedLoginIsWorthless(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r, config := newSealingRig(t)
		p, box := r.behindMiddlebox(config)
		p.connect().tell("hi")
		thief := r.peer()
		thief.write(box.up)
		thief.wantClose(wire.ErrBadSeal, false)
		p.tell("still mine")
	})
}

func TestAlteredOrReplayedSealedMessageNeverRuns(t *testing.T) {
	whisper := idOf(&testpb.Whisper{})
	for name, change := range map[string]func(f *frame.Frame, earlier []byte){
		"id":     func(f *frame.Frame, _ []byte) { f.ID = idOf(&testpb.Note{}) },
		"seat":   func(f *frame.Frame, _ []byte) { f.Seat = 1 },
		"call":   func(f *frame.Frame, _ []byte) { f.Call = 1 },
		"class":  func(f *frame.Frame, _ []byte) { f.Class = wire.Notice },
		"error":  func(f *frame.Frame, _ []byte) { f.Error = true },
		"codec":  func(f *frame.Frame, _ []byte) { f.Codec = 1 },
		"body":   func(f *frame.Frame, _ []byte) { f.Body[2] ^= 1 },
		"replay": func(f *frame.Frame, earlier []byte) { f.Body = earlier },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r, config := newSealingRig(t)
				p, box := r.behindMiddlebox(config)
				client.On(p.Client, func(w *testpb.Whisper, _ *client.Seat) { r.events.add("%s", w.Text) })
				p.connect()
				for _, from := range []sender{p, r.srv.Session("ann")} {
					must(t, from.Send(&testpb.Whisper{Text: "first"}))
					r.events.want("first")
					seen := box.take(whisper)
					box.once(whisper, func(f *frame.Frame) { change(f, seen[len(seen)-1].Body) })
					must(t, from.Send(&testpb.Whisper{Text: "second"}))
					pass(2 * time.Second)
					r.events.want()
					p.inbox.want("resync")
					p.tell("goes on")
				}
			})
		})
	}
}

func TestReplayedSealedRealtimeIsDropped(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r, config := newSealingRig(t)
		p, box := r.behindMiddlebox(config)
		moves, id := collect[testpb.SecretMove](p.connect()), idOf(&testpb.SecretMove{})
		must(t, p.Send(&testpb.SecretMove{}))
		settle()
		first := box.take(id)[0]
		for reason, stamp := range map[string]uint64{"stale": first.Stamp, "forged": 1000} {
			box.once(id, func(f *frame.Frame) { f.Body, f.Stamp = first.Body, stamp })
			must(t, p.Send(&testpb.SecretMove{}))
			settle()
			wantEqual(t, reason, r.dropped(reason), 1)
		}
		must(t, p.Send(&testpb.SecretMove{}))
		settle()
		wantEqual(t, "moves", len(moves.take()), 2)
	})
}

func TestUnsealedCopiesAreRefusedAtBothEnds(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r, config := newSealingRig(t)
		p, box := r.behindMiddlebox(config)
		whispers, whisper := collect[testpb.Whisper](p.connect()), idOf(&testpb.Whisper{})
		strip := func(f *frame.Frame) { f.Sealed, f.Body = false, []byte("\x0a\x04evil") }
		for _, from := range []sender{p, r.srv.Session("ann")} {
			box.once(whisper, strip)
			must(t, from.Send(&testpb.Whisper{}))
			p.inbox.want("refused " + whisper.String() + " sealing_required")
		}
		r.events.want()
		wantEqual(t, "whispers", len(whispers.take()), 0)
		for _, msg := range []wire.Message{&testpb.AskReq{}, &testpb.AskRsp{}} {
			box.once(idOf(msg), strip)
			_, err := client.Call(t.Context(), p.Client, &testpb.AskReq{})
			wantError(t, err, wire.ErrSealingRequired)
		}

		bob := r.login("bob")
		for _, from := range []sender{bob, r.srv.Session("bob")} {
			wantError(t, from.Send(&testpb.Whisper{}), wire.ErrSealingRequired)
			wantError(t, from.Send(&testpb.SecretMove{}), wire.ErrSealingRequired)
		}
	})
}
