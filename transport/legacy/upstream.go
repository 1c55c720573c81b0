package legacy

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/latest"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/internal/socket"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

const (
	// window is how much may be unacknowledged before reading pauses. The
	// server acknowledges by 16 KiB, and has room for 64 KiB and a message.
	window = 32 << 10
	// recordOverhead is the most that the server counts on top of a body.
	recordOverhead = 32
	// resendAfter is how long a soft message may go unsettled.
	resendAfter = 250 * time.Millisecond
	// closeName stands for the session in an Error message.
	closeName = "Close"
)

// readRate slows the reading of all messages, since the server's own limit
// never sees heartbeats, echoes or refused ones.
var readRate = ratelimit.NewRule(wire.Rate{PerSecond: 2000, Burst: 10_000})

// An upstream turns the client's messages into frames.
type upstream struct {
	*bridge
	askedLogin  bool
	sent, stamp uint64
	unacked     []int // the sizes of the last messages sent
	inFlight    int   // their sum
	softSlots   map[latest.Slot]bool
}

func (u *upstream) run() {
	defer u.client.Close()
	u.system(&syspb.HelloReq{Version: link.Version, Features: []string{link.NoTransfers}})
	if u.config.Login == "" {
		u.login("")
	}
	err := u.readMessages()
	reason, _ := errors.AsType[*wire.Error](err)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		reason = wire.ErrTimeout
	}
	if reason != nil {
		u.log.Sample(slog.LevelInfo, "legacy client dropped", "address", u.client.RemoteAddr(), "reason", reason)
		u.tell(closeName, reason)
	} else if err == io.EOF {
		// The client may have closed only its sending half.
		u.awaitFor(socket.Linger, func() bool { return u.calls == 0 })
	}
	u.system(&syspb.Close{Final: true})
	u.await(func() bool { return false })
	_ = u.client.SetReadDeadline(time.Now().Add(socket.Linger))
	_, _ = io.Copy(io.Discard, u.client) // closing with unread bytes would reset the socket
}

// readMessages returns nil if the session ends first.
func (u *upstream) readMessages() error {
	r := bufio.NewReaderSize(u.client, 1<<10)
	var bucket ratelimit.Bucket
	for start := time.Now(); u.await(u.hasRoom); {
		for !bucket.Allow(&readRate, time.Since(start)) {
			time.Sleep(10 * time.Millisecond)
		}
		_ = u.client.SetReadDeadline(time.Now().Add(u.config.Timeout))
		message, err := readMessage(r, u.config.MaxBytes)
		if err != nil {
			return err
		}
		if u.await(u.hasRoom) {
			u.take(message)
		}
	}
	return nil
}

func (u *upstream) hasRoom() bool {
	for uint64(len(u.unacked)) > u.sent-u.acked {
		u.inFlight, u.unacked = u.inFlight-u.unacked[0], u.unacked[1:]
	}
	return u.inFlight < window
}

func (u *upstream) take(message []byte) {
	fields := &reader{codec: u.config.Codec, rest: message[lengthSize:]}
	name, err := fields.string()
	switch rt := u.routes.in[name]; {
	case err != nil || name == "":
		u.refuse("", wire.ErrBadFrame, err)
	case name == u.config.Heartbeat:
	case name == u.config.Echo:
		u.toClient(message)
	case name == u.config.Login:
		u.takeLogin(fields)
	case rt == nil:
		u.refuse(name, wire.ErrUnknownMessage, nil)
	case !u.askedLogin:
		u.refuse(name, wire.ErrNoSession, nil)
	default:
		u.forward(rt, fields)
	}
}

func (u *upstream) takeLogin(fields *reader) {
	if u.askedLogin {
		u.refuse(u.config.Login, wire.ErrProtocol.With("cause", "already logged in"), nil)
		return
	}
	var parts []string
	for !fields.finished() {
		part, err := fields.string()
		if err != nil {
			u.refuse(u.config.Login, wire.ErrBadBody, err)
			return
		}
		parts = append(parts, part)
	}
	u.login(strings.Join(parts, " "))
}

// login returns when the client's next message can be routed.
func (u *upstream) login(token string) {
	u.askedLogin = true
	instance := make([]byte, 16)
	_, _ = rand.Read(instance) // never fails
	u.system(&syspb.LoginReq{Token: token, Instance: instance})
	if u.await(func() bool { return u.loggedIn }) && u.config.Join != "" {
		u.queue(link.Encode(&syspb.RoomJoinReq{Kind: u.config.Join}))
	}
	u.await(func() bool { return u.ready })
}

func (u *upstream) forward(rt *route, fields *reader) {
	buf := bufpool.Get()
	defer buf.Release()
	var m frame.Message
	seat, limit := u.destination(rt.room)
	message, err := rt.decode(fields)
	if err == nil {
		err = payload.Encode(&m, buf, message, limit)
	}
	switch m.Seat = seat; {
	case errors.Is(err, wire.ErrTooLarge):
		u.refuse(rt.name, wire.ErrTooLarge, err)
	case err != nil:
		u.refuse(rt.name, wire.ErrBadBody, err)
	case rt.room != "" && seat == 0:
		u.refuse(rt.name, wire.ErrNoSeat, nil)
	case m.Numbered():
		u.queue(&m)
	case m.Class == wire.Soft && !u.claimSlot(latest.SlotOf(&m)):
		u.refuse(rt.name, wire.ErrTooManyKeys, nil)
	default:
		u.stamp++
		m.Stamp = u.stamp
		u.toServer(&frame.Frame{Message: m})
		// Nothing is read meanwhile, not even the end of the connection.
		for giveUp := time.Now().Add(u.config.Timeout); m.Class == wire.Soft && !u.awaitSettled(&m); {
			if time.Now().After(giveUp) {
				u.refuse(rt.name, wire.ErrRateLimited, nil)
				return
			}
			u.toServer(&frame.Frame{Message: m})
		}
	}
}

// claimSlot keeps to the bound on a sender's soft slots.
func (u *upstream) claimSlot(slot latest.Slot) bool {
	if !u.softSlots[slot] && len(u.softSlots) == latest.MaxSoftSlots {
		u.mu.Lock()
		maps.DeleteFunc(u.softSlots, func(s latest.Slot, _ bool) bool {
			return s.Seat != 0 && !slices.ContainsFunc(u.seats, numberIs(s.Seat))
		})
		u.mu.Unlock()
		if len(u.softSlots) == latest.MaxSoftSlots {
			return false
		}
	}
	if u.softSlots == nil {
		u.softSlots = make(map[latest.Slot]bool)
	}
	u.softSlots[slot] = true
	return true
}

// awaitSettled reports false if m must be sent again. The pipe loses nothing, so
// m was over a rate limit, and the client may as well wait behind it.
func (u *upstream) awaitSettled(m *frame.Message) bool {
	return u.awaitFor(resendAfter, func() bool {
		return u.settled == m.Stamp || m.Seat != 0 && !slices.ContainsFunc(u.seats, numberIs(m.Seat))
	})
}

// awaitFor reports false if d passes first.
func (u *upstream) awaitFor(d time.Duration, done func() bool) bool {
	late := false
	defer time.AfterFunc(d, func() { u.update(func() { late = true }) }).Stop()
	var inTime bool
	return !u.await(func() bool { inTime = done(); return inTime || late }) || inTime
}

func (u *upstream) destination(kind string) (seat uint64, limit int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, s := range slices.Backward(u.seats) {
		if s.Kind == kind {
			return s.Number, u.maxMessage
		}
	}
	return 0, u.maxMessage
}

func (u *upstream) queue(m *frame.Message) {
	u.sent++
	size := len(m.Body) + recordOverhead
	u.unacked, u.inFlight = append(u.unacked, size), u.inFlight+size
	if m.ID.Kind() == wire.Request {
		m.Call = u.sent
		u.update(func() { u.calls++ })
	}
	u.toServer(&frame.Frame{Message: *m, Seq: frame.Seq(u.sent)})
}

func (b *bridge) system(m link.System) { b.toServer(&frame.Frame{Message: *link.Encode(m)}) }
