package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/textfile"
)

// natsHelp belongs in the help of each command that has natsFlags.
const natsHelp = `The secrets for NATS come from EVENSTEP_NATS_TOKEN, or from EVENSTEP_NATS_USER and
EVENSTEP_NATS_PASSWORD.`

// natsFlags say how to reach NATS. None takes a secret, since anyone on the
// machine can read a command line.
type natsFlags struct{ url, prefix, credentials, ca string }

func (f *natsFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "nats", "", "the `URLs` of the NATS servers, separated by commas")
	flags.StringVar(&f.prefix, "nats-prefix", "", "the `prefix` of the game's subjects and streams (default evenstep)")
	flags.StringVar(&f.credentials, "nats-credentials", "", "a NATS credentials `file`")
	flags.StringVar(&f.ca, "nats-ca", "", "a PEM `file` of the authorities that NATS's certificate may come from; it turns TLS on")
}

// config has no URL if none was given, which to cluster.Join means an embedded server.
func (f *natsFlags) config() (cluster.NATS, error) {
	config := cluster.NATS{
		URL: f.url, Prefix: f.prefix, CredentialsFile: f.credentials,
		User: os.Getenv("EVENSTEP_NATS_USER"), Password: os.Getenv("EVENSTEP_NATS_PASSWORD"), Token: os.Getenv("EVENSTEP_NATS_TOKEN"),
	}
	switch {
	case strings.Contains(f.url, "@"):
		return cluster.NATS{}, errors.New("--nats takes no secret; set EVENSTEP_NATS_TOKEN, or EVENSTEP_NATS_USER and EVENSTEP_NATS_PASSWORD")
	case f.url == "" && f.credentials+f.ca != "":
		return cluster.NATS{}, errors.New("--nats-credentials and --nats-ca need --nats")
	case f.ca == "":
		return config, nil
	}
	pem, err := textfile.Read(f.ca)
	if err != nil {
		return cluster.NATS{}, fmt.Errorf("--nats-ca: %w", err)
	}
	config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	if !config.TLS.RootCAs.AppendCertsFromPEM(pem) {
		return cluster.NATS{}, fmt.Errorf("--nats-ca: %s has no certificate in PEM", f.ca)
	}
	return config, nil
}
