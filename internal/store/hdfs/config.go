package hdfs

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	krbclient "github.com/jcmturner/gokrb5/v8/client"
	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

// clientOptions reads the environment and the configuration files that Hadoop's own tools read.
func clientOptions(host string) (hdfs.ClientOptions, error) {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return hdfs.ClientOptions{}, fmt.Errorf("read Hadoop's configuration: %w", err)
	}
	options := hdfs.ClientOptionsFromConf(conf)
	if options.Addresses, err = nameNodes(conf, host); err != nil {
		return options, err
	}
	dialer := &net.Dialer{Timeout: 20 * time.Second}
	options.NamenodeDialFunc, options.DatanodeDialFunc = dialer.DialContext, dialer.DialContext

	if options.User = os.Getenv("HADOOP_USER_NAME"); options.User == "" {
		if current, err := user.Current(); err == nil {
			options.User = current.Username
		}
	}
	if tokenFile := os.Getenv("HADOOP_TOKEN_FILE_LOCATION"); tokenFile != "" {
		options.Token, err = hdfs.LoadDelegationTokenFile(tokenFile)
	} else if options.KerberosClient != nil {
		options.User = "" // the ticket says who we are
		options.KerberosClient, err = kerberosClient()
	}
	if err != nil {
		// Not wrapped: a missing ticket must not read as a missing log.
		return options, fmt.Errorf("load credentials: %s", err.Error())
	}
	return options, nil
}

// nameNodes resolves a URL's host: a name service, a name node, or nothing for the default.
func nameNodes(conf hadoopconf.HadoopConf, host string) ([]string, error) {
	if host == "" {
		fallback, err := place.Parse(conf["fs.defaultFS"])
		if err != nil || fallback.Scheme != place.SchemeHDFS || fallback.Host == "" {
			return nil, fmt.Errorf("%w: the URL names no name node, and HADOOP_CONF_DIR has no fs.defaultFS on HDFS", store.ErrInvalid)
		}
		host = fallback.Host
	}
	if addresses := conf.NamenodesForNameservice(host); len(addresses) > 0 {
		return addresses, nil
	}
	if _, _, err := net.SplitHostPort(host); err != nil {
		host += ":8020"
	}
	return []string{host}, nil
}

// kerberosClient uses the ticket that kinit left.
func kerberosClient() (*krbclient.Client, error) {
	conf, err := krbconfig.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, err
	}
	path := cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
	cache, err := credentials.LoadCCache(strings.TrimPrefix(path, "FILE:"))
	if err != nil {
		return nil, fmt.Errorf("no Kerberos ticket in a file; run kinit: %w", err)
	}
	return krbclient.NewFromCCache(cache, conf)
}
