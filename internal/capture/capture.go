// Package capture reads the files in which people keep traffic: raw bytes, hex
// as Wireshark and dump tools print it, pcap and pcapng.
package capture

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode"

	"github.com/evenstep/evenstep/internal/catalog"
	"github.com/evenstep/evenstep/internal/inspect"
)

// Options say how to read. The zero value guesses the format.
type Options struct {
	// Format is "raw", "hex", "pcap" or "".
	Format string
	// Port picks the connections of a pcap, whatever their first bytes.
	Port uint16
}

// Read calls emit for each message and fault in r. Its error comes after all
// that could be read.
func Read(r io.Reader, c *catalog.Catalog, options Options, emit func(*inspect.Line)) error {
	in := bufio.NewReader(r)
	if _, err := in.Peek(1); errors.Is(err, io.EOF) {
		return errors.New("the input is empty")
	} else if err != nil {
		return err
	}
	start, _ := in.Peek(sniffed) // a shorter input is judged whole
	if options.Format == "" {
		options.Format = guess(start)
	}
	switch options.Format {
	case "pcap":
		return readPcap(in, c, options.Port, emit)
	case "hex":
		return readHex(in, c, emit)
	case "raw":
		s := inspect.NewStream(c, emit)
		defer s.End()
		_, err := io.Copy(s, in)
		return err
	}
	return fmt.Errorf("%q is no format; use raw, hex or pcap", options.Format)
}

// sniffed is one frame's header.
const sniffed = 20

var (
	pcapngMagic = []byte("\n\r\r\n")
	// Those of pcapng, and of pcap in both byte orders and resolutions.
	pcapMagics = [][]byte{pcapngMagic, []byte("\xd4\xc3\xb2\xa1"), []byte("\xa1\xb2\xc3\xd4"), []byte("\x4d\x3c\xb2\xa1"), []byte("\xa1\xb2\x3c\x4d")}
)

const byteOrderMark = "\uFEFF"

func guess(start []byte) string {
	for _, magic := range pcapMagics {
		if bytes.HasPrefix(start, magic) {
			return "pcap"
		}
	}
	binary := func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	if bytes.HasPrefix(start, []byte("GET ")) || bytes.HasPrefix(start, []byte("HTTP/")) ||
		bytes.ContainsFunc(bytes.TrimPrefix(start, []byte(byteOrderMark)), binary) {
		return "raw"
	}
	return "hex"
}
