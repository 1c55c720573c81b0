package capture

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/gopacket/gopacket/tcpassembly"

	"github.com/evenstep/evenstep/internal/catalog"
	"github.com/evenstep/evenstep/internal/inspect"
)

const (
	// maxPacket is above what segmentation offload hands to a capture.
	maxPacket = 1 << 20
	// maxWaitingPages bounds the 1,900-byte pages that wait behind a lost segment.
	maxWaitingPages = 4096
)

// A packetReader returns the next packet and the type of its first layer.
type packetReader func() ([]byte, gopacket.CaptureInfo, layers.LinkType, error)

func openPcap(in *bufio.Reader) (packetReader, error) {
	if start, _ := in.Peek(len(pcapngMagic)); bytes.Equal(start, pcapngMagic) {
		r, err := pcapgo.NewNgReader(in, pcapgo.NgReaderOptions{WantMixedLinkType: true})
		return func() ([]byte, gopacket.CaptureInfo, layers.LinkType, error) {
			data, info, err := r.ReadPacketData()
			if err != nil {
				return nil, info, 0, err
			}
			return data, info, info.AncillaryData[0].(layers.LinkType), nil
		}, err
	}
	r, err := pcapgo.NewReader(in)
	if err != nil {
		return nil, err
	}
	r.SetSnaplen(maxPacket)
	return func() ([]byte, gopacket.CaptureInfo, layers.LinkType, error) {
		data, info, err := r.ReadPacketData()
		return data, info, r.LinkType(), err
	}, nil
}

// connections makes a reader for each direction of each TCP connection.
type connections struct {
	catalog *catalog.Catalog
	port    uint16
	emit    func(*inspect.Line)
	found   bool
}

func readPcap(in *bufio.Reader, c *catalog.Catalog, port uint16, emit func(*inspect.Line)) error {
	next, err := openPcap(in)
	if err != nil {
		return fmt.Errorf("the capture's header: %w", err)
	}
	conns := &connections{catalog: c, port: port, emit: emit}
	tcp := tcpassembly.NewAssembler(tcpassembly.NewStreamPool(conns))
	tcp.MaxBufferedPagesTotal = maxWaitingPages
	packets := 0
	for ; ; packets++ {
		data, info, link, err := next()
		if err != nil {
			tcp.FlushAll()
			if !errors.Is(err, io.EOF) {
				return fmt.Errorf("packet %d of the capture: %w", packets+1, err)
			}
			break
		}
		conns.add(tcp, gopacket.NewPacket(data, link, gopacket.DecodeOptions{Lazy: true, NoCopy: true}), info.Timestamp)
	}
	if !conns.found {
		return fmt.Errorf("none of the capture's %d packets is Evenstep's in the clear; if it starts in the middle of a frame, give --port", packets)
	}
	return nil
}

func (cs *connections) add(tcp *tcpassembly.Assembler, packet gopacket.Packet, at time.Time) {
	network := packet.NetworkLayer()
	if network == nil {
		return
	}
	switch t := packet.TransportLayer().(type) {
	case *layers.TCP:
		if cs.wants(uint16(t.SrcPort), uint16(t.DstPort)) {
			tcp.AssembleWithTimestamp(network.NetworkFlow(), t, at)
		}
	case *layers.UDP:
		if line := inspect.Datagram(t.Payload); line != nil && cs.wants(uint16(t.SrcPort), uint16(t.DstPort)) {
			d := cs.New(network.NetworkFlow(), t.TransportFlow()).(*direction)
			d.seen, cs.found = at, true
			d.emit(line)
		}
	}
}

func (cs *connections) wants(from, to uint16) bool {
	return cs.port == 0 || from == cs.port || to == cs.port
}

// New implements tcpassembly.StreamFactory.
func (cs *connections) New(hosts, ports gopacket.Flow) tcpassembly.Stream {
	return &direction{
		all:  cs,
		from: net.JoinHostPort(hosts.Src().String(), ports.Src().String()),
		to:   net.JoinHostPort(hosts.Dst().String(), ports.Dst().String()),
	}
}

type direction struct {
	all      *connections
	from, to string
	seen     time.Time
	stream   *inspect.Stream // nil until a segment looks like ours
}

func (d *direction) emit(l *inspect.Line) {
	l.Time, l.From, l.To = d.seen.UTC().Format(time.RFC3339Nano), d.from, d.to
	d.all.emit(l)
}

// Reassembled implements tcpassembly.Stream.
func (d *direction) Reassembled(segments []tcpassembly.Reassembly) {
	for _, segment := range segments {
		d.seen = segment.Seen
		switch {
		case d.stream == nil && (len(segment.Bytes) == 0 || d.all.port == 0 && !inspect.Recognizes(segment.Bytes)):
			continue
		case d.stream == nil:
			d.stream, d.all.found = inspect.NewStream(d.all.catalog, d.emit), true
		case segment.Skip > 0:
			d.stream.Gap(segment.Skip)
		}
		_, _ = d.stream.Write(segment.Bytes)
	}
}

// ReassemblyComplete implements tcpassembly.Stream.
func (d *direction) ReassemblyComplete() {
	if d.stream != nil {
		d.stream.End()
	}
}
