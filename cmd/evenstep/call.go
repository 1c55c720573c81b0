package main

import (
	"cmp"
	"context"
	"crypto/ecdh"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/tap"
	"github.com/evenstep/evenstep/internal/textfile"
)

type callOptions struct {
	schema, addr, token, serverKey, ca string
	version                            uint32
	versionGiven                       bool
	join                               client.JoinOptions
	joinArgs                           string
	timeout, wait                      time.Duration
}

func newCallCommand() *cobra.Command {
	var o callOptions
	cmd := &cobra.Command{
		Use:   "call --schema DIR MESSAGE [JSON]",
		Short: "Send a request written as JSON to a server, and print the reply and pushes",
		Long: `Log in, send one request or notify, and print the reply and pushes as lines of JSON.

JSON is protobuf's mapping: "{}" by default, @FILE for a file, or - for standard
input. A refusal is printed as "error" and makes the exit status 1.

This is a login like any other. With a player's token it replaces their session
and gives up their seats; call over HTTP to leave those alone.`,
		Example: `  evenstep call --schema pb ShopBuyReq '{"item": "gold_back", "count": 1}'
  evenstep call --schema pb --join chat --wait 10s Say '{"text": "hello"}'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 || o.schema == "" {
				return errors.New("call takes a schema, a message's name and its JSON in quotes, as in `evenstep call --schema pb EchoReq '{\"text\": \"hi\"}'`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case o.timeout <= 0:
				return fmt.Errorf("--timeout is %v; it must be a positive time, such as 10s", o.timeout)
			case o.wait < 0:
				return fmt.Errorf("--wait is %v; it must be 0 or more", o.wait)
			}
			if err := checkServerAddress(o.addr); err != nil {
				return err
			}
			text, err := readArgument(cmd.InOrStdin(), append(args, "{}")[1])
			if err != nil {
				return err
			}
			o.versionGiven = cmd.Flags().Changed("schema-version")
			return o.run(cmd.Context(), cmd.OutOrStdout(), args[0], text)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.schema, "schema", "", "the `folder` of the game's .proto files")
	flags.StringVar(&o.addr, "addr", defaultDemoAddress, "the server's `address`: host:port, or a tcp, tls, ws or wss URL")
	flags.StringVar(&o.token, "token", "", "the login's `token` (default: $EVENSTEP_TOKEN, or else a new guest)")
	flags.StringVar(&o.serverKey, "server-key", "", "pin this X25519 public `key`, in base64, as sealed types need")
	flags.StringVar(&o.ca, "ca", "", "trust the certificates in this PEM `file` instead of the system's")
	flags.Uint32Var(&o.version, "schema-version", 0, "state this `version` at login (default: the schema's)")
	flags.StringVar(&o.join.Kind, "join", "", "send through a seat in a room of this `kind`")
	flags.StringVar(&o.join.RoomID, "room", "", "send through a seat in the room with this `id`")
	flags.StringVar(&o.join.InviteCode, "invite", "", "send through a seat in the room with this invite `code`")
	flags.StringVar(&o.joinArgs, "join-args", "", "the arguments of the join, as `'MESSAGE JSON'`")
	flags.DurationVar(&o.timeout, "timeout", 10*time.Second, "how long the login, the join and the reply may take")
	flags.DurationVar(&o.wait, "wait", 300*time.Millisecond, "how long to go on printing pushes afterwards")
	cmd.MarkFlagsMutuallyExclusive("join", "room", "invite")
	return cmd
}

func readArgument(stdin io.Reader, arg string) (text []byte, err error) {
	switch path, isFile := strings.CutPrefix(arg, "@"); {
	case isFile:
		text, err = textfile.Read(path)
	case arg == "-":
		text, err = io.ReadAll(stdin)
	default:
		text = []byte(arg)
	}
	return []byte(strings.TrimPrefix(string(text), "\uFEFF")), err
}

func (o *callOptions) clientConfig() (client.Config, error) {
	config := client.Config{URL: o.addr, Token: cmp.Or(o.token, os.Getenv("EVENSTEP_TOKEN")), NoLane: true}
	if o.serverKey != "" {
		raw, err := base64.StdEncoding.DecodeString(o.serverKey)
		if err == nil {
			config.ServerKey, err = ecdh.X25519().NewPublicKey(raw)
		}
		if err != nil {
			return config, fmt.Errorf("--server-key must be 32 bytes in base64: %w", err)
		}
	}
	if o.ca != "" {
		pem, err := textfile.Read(o.ca)
		if err != nil {
			return config, err
		}
		config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		if !config.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return config, fmt.Errorf("%s has no PEM certificate", o.ca)
		}
	}
	return config, nil
}

func (o *callOptions) run(ctx context.Context, w io.Writer, name string, text []byte) error {
	messages, version, err := loadCatalog(ctx, o.schema)
	if err != nil {
		return err
	}
	msg, err := newOutgoing(messages, name, text)
	if err != nil {
		return err
	}
	if err := msg.checkSendable(o.serverKey != ""); err != nil {
		return err
	}
	joins := o.join != client.JoinOptions{}
	if o.joinArgs != "" {
		if !joins {
			return errors.New("--join-args needs --join, --room or --invite")
		}
		name, text, _ := strings.Cut(o.joinArgs, " ")
		if o.join.Args, err = newOutgoing(messages, name, []byte(cmp.Or(text, "{}"))); err != nil {
			return fmt.Errorf("--join-args: %w", err)
		}
	}
	config, err := o.clientConfig()
	if err != nil {
		return err
	}
	if o.versionGiven {
		version = o.version
	}
	t := newTalk(messages, w, config)
	tap.State(t.client, version)
	tap.DialOnce(t.client)
	defer t.client.Close()

	sending, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	if err := t.client.Connect(sending); err != nil {
		return fmt.Errorf("logging in to %s: %w", o.addr, err)
	}
	var to sender = t.client
	if joins {
		if to, err = t.client.Join(sending, o.join); err != nil {
			return fmt.Errorf("joining: %w", err)
		}
	}
	t.send(sending, to, msg)
	select {
	case <-time.After(o.wait):
	case <-t.client.Done():
	case <-ctx.Done():
	}
	return t.finish()
}
