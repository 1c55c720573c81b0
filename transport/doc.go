// Package transport holds the optional transports, each in a package of its
// own so that a program links only those that it names: kcp, quic (with
// WebTransport) and legacy. It exports nothing. Its tests are the conformance
// suite, which runs the real server and client over every transport.
package transport
