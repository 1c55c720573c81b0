package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/internal/capture"
	"github.com/evenstep/evenstep/internal/catalog"
	"github.com/evenstep/evenstep/internal/gen"
	"github.com/evenstep/evenstep/internal/inspect"
)

func newDecodeCommand() *cobra.Command {
	var (
		schema  string
		options capture.Options
	)
	cmd := &cobra.Command{
		Use:   "decode [FILE]",
		Short: "Print captured frames as JSON",
		Long: `Print each message in FILE, or in standard input, as one line of JSON.

The input is raw bytes, hex as Wireshark copies it, pcap or pcapng, and may be a
WebSocket's. Without --schema, a game's bodies are shown as hex. What cannot be
read is a line with "fault" and its offset, and makes the exit status 1.`,
		Example: `  evenstep decode --schema pb session.pcapng
  echo 4d47010001010000000000000000000000000000 | evenstep decode`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("decode takes one file, as in `evenstep decode --schema pb session.pcapng`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			messages, _, err := loadCatalog(cmd.Context(), schema)
			if err != nil {
				return err
			}
			in := cmd.InOrStdin()
			if len(args) == 1 && args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				in = file
			}
			// A read from a terminal or a pipe cannot be interrupted.
			done := make(chan error, 1)
			go func() {
				defer func() {
					if v := recover(); v != nil {
						done <- fmt.Errorf("internal error, please report it: %v", v)
					}
				}()
				done <- decode(in, cmd.OutOrStdout(), messages, options)
			}()
			select {
			case err := <-done:
				return err
			case <-cmd.Context().Done():
				return cmd.Context().Err()
			}
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&schema, "schema", "", "the `folder` of the game's .proto files")
	flags.StringVar(&options.Format, "format", "", "raw, hex or pcap (default: told from the first bytes)")
	flags.Uint16Var(&options.Port, "port", 0, "in a pcap, read only this `port`, and all of its connections")
	return cmd
}

// loadCatalog also returns the schema's version. With no folder, the catalog
// has only Evenstep's own messages.
func loadCatalog(ctx context.Context, dir string) (_ *catalog.Catalog, version uint32, err error) {
	schema := new(gen.Schema)
	if dir != "" {
		if schema, err = gen.Compile(ctx, dir, false); err != nil {
			return nil, 0, err
		}
	}
	c, err := catalog.New(schema.Files)
	return c, schema.Version, err
}

func newLineEncoder(w io.Writer) *json.Encoder {
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	return lines
}

// A flushingReader shows what has been decoded before it waits for more.
type flushingReader struct {
	in  io.Reader
	out *bufio.Writer
}

func (r flushingReader) Read(b []byte) (int, error) {
	if err := r.out.Flush(); err != nil {
		return 0, err
	}
	return r.in.Read(b)
}

func decode(in io.Reader, w io.Writer, messages *catalog.Catalog, options capture.Options) error {
	out := bufio.NewWriter(w)
	lines := newLineEncoder(out)
	var first error
	faults := 0
	err := capture.Read(flushingReader{in, out}, messages, options, func(line *inspect.Line) {
		_ = lines.Encode(line) // Flush has the error
		if line.Fault == "" {
			return
		}
		if faults++; faults == 1 && line.From == "" {
			first = fmt.Errorf("offset %d: %s", line.Offset, line.Fault)
		} else if faults == 1 {
			first = fmt.Errorf("offset %d from %s: %s", line.Offset, line.From, line.Fault)
		}
	})
	if faults > 1 {
		first = fmt.Errorf("%w (the first of %d faults)", first, faults)
	}
	if flushErr := out.Flush(); flushErr != nil {
		return flushErr
	}
	return errors.Join(first, err)
}
