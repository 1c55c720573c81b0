package dialect

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"time"

	"github.com/evenstep/evenstep/bench/internal/datagram"
	"github.com/evenstep/evenstep/bench/internal/load"
)

type floorViewer struct {
	socket         *load.Socket
	ack            []byte
	size           int
	helloAt        time.Duration
	updates, heard int
}

// FloorViewer asks the world's floor for size bytes on a share of its ticks,
// and acknowledges each update with ackSize bytes. floor/world.go has the layout.
func FloorViewer(server netip.AddrPort, index int, socket *load.Socket, size, ackSize int, share float64) (load.Player, error) {
	v := &floorViewer{socket: socket, ack: make([]byte, max(ackSize, 8)), size: max(size, 4)}
	binary.LittleEndian.PutUint32(v.ack, uint32(index))
	binary.LittleEndian.PutUint16(v.ack[4:], uint16(v.size))
	binary.LittleEndian.PutUint16(v.ack[6:], uint16(1000*share))
	return v, socket.Connect(server.Port())
}

func (v *floorViewer) Frame(now time.Duration) error {
	if v.updates == 0 && now >= v.helloAt {
		v.helloAt = now + time.Second
		v.socket.Carry(v.ack, netip.AddrPort{})
	}
	return nil
}

func (v *floorViewer) Datagram(_ time.Duration, packet []byte) error {
	if len(packet) != v.size {
		return fmt.Errorf("an update has %d bytes, not %d", len(packet), v.size)
	}
	v.updates, v.heard = v.updates+1, int(binary.LittleEndian.Uint32(packet))
	v.socket.Carry(v.ack, netip.AddrPort{})
	return nil
}

func (v *floorViewer) Playing() bool { return v.updates > 0 }

func (v *floorViewer) Count(t *load.Tally) {
	t.Updates, t.Acknowledged = t.Updates+v.updates, t.Acknowledged+v.heard
}

type floorFighter struct {
	socket          *load.Socket
	keys            datagram.Keys
	packet, payload []byte
	frames, echoes  int
}

// FloorFighter has the lane's floor echo a datagram of size bytes on every other frame.
func FloorFighter(server netip.AddrPort, index int, socket *load.Socket, size int) (load.Player, error) {
	f := &floorFighter{socket: socket, keys: datagram.KeysOf(uint32(index)), frames: index}
	f.packet = binary.LittleEndian.AppendUint32(nil, uint32(index))
	f.payload = make([]byte, max(size-datagram.HeaderSize-f.keys.Up.Overhead(), 0))
	return f, socket.Connect(server.Port())
}

func (f *floorFighter) Frame(time.Duration) error {
	if f.frames++; f.frames%2 == 0 {
		header := binary.LittleEndian.AppendUint64(f.packet[:4], uint64(f.frames))
		f.packet = f.keys.Up.Seal(header, header, f.payload, nil)
		f.socket.Carry(f.packet, netip.AddrPort{})
	}
	return nil
}

func (f *floorFighter) Datagram(_ time.Duration, packet []byte) error {
	if len(packet) != len(f.packet) {
		return fmt.Errorf("an echo has %d bytes, not %d", len(packet), len(f.packet))
	}
	f.echoes++
	body := packet[datagram.HeaderSize:]
	_, err := f.keys.Down.Open(body[:0], packet[:datagram.HeaderSize], body, nil)
	return err
}

func (f *floorFighter) Playing() bool { return f.echoes > 0 }

func (f *floorFighter) Count(t *load.Tally) { t.Updates += f.echoes }
