package queue_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/stagescan/stagescan/internal/queue"
	"github.com/stagescan/stagescan/testkit/queuetest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func writeFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// try connects and sets up the stream.
func try(t *testing.T, options queue.Options) error {
	t.Helper()
	q, err := queue.Connect(options, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer q.Close()
	return q.Prepare(t.Context())
}

// needs checks that the server admits options, and not a client without them.
func needs(t *testing.T, options queue.Options) {
	t.Helper()
	if err := try(t, options); err != nil {
		t.Errorf("with credentials: %v", err)
	}
	if err := try(t, queue.Options{URL: options.URL, CAFile: options.CAFile}); err == nil {
		t.Error("got in without credentials")
	}
}

func TestPasswordsWorkAndStayOutOfErrors(t *testing.T) {
	s := queuetest.Start(t, func(o *server.Options) { o.Username, o.Password = "ann", "hunter2" })
	as := func(user string) string { return strings.Replace(s.URL(), "://", "://"+user+"@", 1) }
	if err := try(t, queue.Options{URL: as("ann:hunter2")}); err != nil {
		t.Error(err)
	}
	for _, url := range []string{as("bob:hunter2"), as("hunter2"), as("ann:hunter2%zz"), as("ann:hunter2\n"), as("ann:hunter2") + ":port"} {
		if err := try(t, queue.Options{URL: url}); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestNKey(t *testing.T) {
	user := must(nkeys.CreateUser())
	s := queuetest.Start(t, func(o *server.Options) { o.Nkeys = []*server.NkeyUser{{Nkey: must(user.PublicKey())}} })
	needs(t, queue.Options{URL: s.URL(), NKeyFile: writeFile(t, must(user.Seed()))})
}

func TestCredentialsFile(t *testing.T) {
	operator, system, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	resolver := new(server.MemAccResolver)
	for _, key := range []nkeys.KeyPair{system, account} {
		claims := jwt.NewAccountClaims(must(key.PublicKey()))
		if key == account {
			claims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: -1, Streams: -1, Consumer: -1}
		}
		if err := resolver.Store(claims.Subject, must(claims.Encode(operator))); err != nil {
			t.Fatal(err)
		}
	}
	s := queuetest.Start(t, func(o *server.Options) {
		claims := must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator))
		o.TrustedOperators = []*jwt.OperatorClaims{must(jwt.DecodeOperatorClaims(claims))}
		o.AccountResolver, o.SystemAccount = resolver, must(system.PublicKey())
	})
	token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	needs(t, queue.Options{URL: s.URL(), CredentialsFile: writeFile(t, must(jwt.FormatUserConfig(token, must(user.Seed()))))})
}

func TestMutualTLS(t *testing.T) {
	// One self-signed certificate serves as authority, server and client.
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certPEM)
	s := queuetest.Start(t, func(o *server.Options) {
		o.TLSConfig = &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(certPEM, keyPEM))}, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert}
	})
	cert := writeFile(t, certPEM)
	options := queue.Options{URL: s.URL(), CAFile: cert, CertFile: cert, KeyFile: writeFile(t, keyPEM)}
	needs(t, options)
	options.CAFile = ""
	if err := try(t, options); err == nil {
		t.Error("trusted a server that no known authority vouches for")
	}
}

func TestAMissingFileIsABadOption(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "user.creds")
	err := try(t, queue.Options{URL: queuetest.Start(t).URL(), CredentialsFile: missing})
	if !errors.Is(err, queue.ErrBadOptions) || !strings.Contains(err.Error(), missing) {
		t.Error(err)
	}
}
