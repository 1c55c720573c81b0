package evenstep

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/udp"
	"github.com/evenstep/evenstep/wire"
)

// A laneTable finds a session by the id of its lane, never by an address.
type laneTable struct {
	port atomic.Uint32 // of the UDP socket, or 0

	mu   sync.RWMutex // taken last
	byID map[uint32]*Session
}

func (t *laneTable) add(s *Session) (id uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id == 0 || t.byID[id] != nil {
		var random [4]byte
		_, _ = rand.Read(random[:]) // never fails
		id = binary.LittleEndian.Uint32(random[:])
	}
	t.byID[id] = s
	return id
}

func (t *laneTable) remove(ids ...uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		delete(t.byID, id)
	}
}

func (t *laneTable) find(id uint32) *Session {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byID[id]
}

// ServeLane offers clients a datagram lane on conn, a UDP socket, which it
// closes once the server has shut down. It returns at once. Call it before
// [Server.Serve]; [Server.ListenAndServe] does both.
//
// Without a lane, realtime and soft messages take the control connection.
func (srv *Server) ServeLane(conn net.PacketConn) error {
	local, ok := conn.LocalAddr().(*net.UDPAddr)
	if !ok || !srv.lanes.port.CompareAndSwap(0, uint32(local.Port)) {
		return errors.New("evenstep: ServeLane takes one UDP socket")
	}
	socket := udp.New(conn, &srv.pool, srv.dropped)
	context.AfterFunc(srv.alive, func() { _ = conn.Close() })
	srv.sockets.Go(func() {
		err := socket.Serve(func(packet []byte, from netip.AddrPort) {
			srv.receiveDatagram(packet, lane.Addr{Via: socket, To: from})
		})
		if srv.lanes.port.Store(0); srv.alive.Err() == nil {
			srv.log.Error("the lane's socket failed; sessions go on without it", "error", err)
		}
	})
	return nil
}

// laneAddress returns what hello says of the lane.
func (srv *Server) laneAddress() (host string, port uint32) {
	if port = srv.lanes.port.Load(); port != 0 && srv.config.LaneAddr != "" {
		host, port, _ = splitLaneAddr(srv.config.LaneAddr) // Config.check has seen it
	}
	return host, port
}

func splitLaneAddr(addr string) (host string, port uint32, err error) {
	host, text, _ := net.SplitHostPort(addr)
	number, err := strconv.ParseUint(text, 10, 16)
	if err != nil || number == 0 {
		return "", 0, fmt.Errorf(`evenstep: Config.LaneAddr is %q; write "host:port" or ":port"`, addr)
	}
	return host, uint32(number), nil
}

// datagramRate bounds a session's authentic datagrams, whatever they hold. It
// allows for every realtime message being cut into the most pieces, and for
// acknowledging a lane at its top rate.
func datagramRate(realtime wire.Rate) ratelimit.Rule {
	const pieces, acks = 32, 1000
	perSecond := realtime.PerSecond*pieces + acks
	return ratelimit.NewRule(wire.Rate{PerSecond: perSecond, Burst: int(min(4*perSecond, 1<<30))})
}

func (srv *Server) receiveDatagram(packet []byte, from lane.Addr) {
	id, ok := lane.ParseID(packet)
	if !ok {
		srv.dropped(drop.Malformed)
		return
	}
	s := srv.lanes.find(id)
	if s == nil {
		srv.dropped(drop.UnknownLane)
		return
	}
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	now := srv.now()
	if s.inbox.now = now; s.ended != nil || s.loggedOut || !s.link.ReceiveDatagram(id, packet, from, now, (*sink)(s)) {
		return
	}
	if s.conn == nil && !s.present {
		s.checkAway(now)
	}
	if !s.express.datagrams.Allow(&srv.datagramRate, now) {
		s.endLocked(wire.ErrAbuse.With("limit", "datagrams"))
	}
	// The courier comes later, so that answers can share a datagram.
	if s.endIfAbusive(); s.ended != nil || s.express.running || s.link.HasLatestWaiting() {
		s.callCourier()
	} else {
		s.flushHere(now)
	}
}

// openLane answers a LaneReq. The caller holds user.mu.
func (s *Session) openLane(c *conn) *wire.Error {
	e := s.expressState()
	// Of the two ids, only that of the lane in use lives on.
	var keep uint32
	if present := s.link.Lanes()[0]; present != nil {
		keep = present.ID
	}
	for _, id := range e.laneIDs {
		if id != keep {
			s.srv.lanes.remove(id)
		}
	}
	id := s.srv.lanes.add(s)
	e.laneIDs = [2]uint32{keep, id}
	var clientKey, serverKey [16]byte
	_, _ = rand.Read(clientKey[:]) // never fails
	_, _ = rand.Read(serverKey[:])
	s.link.AddLane(id, clientKey, serverKey, false, s.srv.now())
	return c.answer(link.AppendSealed(nil, &syspb.LaneRsp{LaneId: id, ClientKey: clientKey[:], ServerKey: serverKey[:]}, s.link.Keys))
}
