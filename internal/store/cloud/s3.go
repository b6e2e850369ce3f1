package cloud

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	transfertypes "github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

func openS3(ctx context.Context, u place.URL, meter *store.Meter) (client, error) {
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(u.Option("region")), config.WithDefaultRegion("us-east-1"),
		config.WithSharedConfigProfile(u.Option("profile")), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(tune)))
	if err != nil {
		return nil, err
	}
	if u.Option("anonymous") == "true" {
		cfg.Credentials = aws.AnonymousCredentials{}
	} else if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return nil, errors.New("no AWS credentials (a public bucket needs ?anonymous=true): " + err.Error())
	}

	api := s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Retryer = aws.NopRetryer{}
		o.HTTPClient = metered{meter, cfg.HTTPClient.Do}
		if endpoint := u.Option("endpoint"); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		if o.BaseEndpoint != nil {
			// Other servers seldom have a host name for each bucket, or AWS's newer checksums.
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
		if pathStyle := u.Option("use_path_style"); pathStyle != "" {
			o.UsePathStyle = pathStyle == "true"
		}
		if u.Option("requester_pays") == "true" {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", string(types.RequestPayerRequester)))
		}
	})
	if api.Options().BaseEndpoint == nil && u.Option("region") == "" {
		api = inBucketRegion(ctx, api, u.Host)
	}
	uploads := transfermanager.New(api, func(o *transfermanager.Options) {
		o.RequestChecksumCalculation = api.Options().RequestChecksumCalculation
		o.Concurrency = 2 // each part in flight is a buffer
	})
	return s3Client{api, uploads, u.Host, transfertypes.ServerSideEncryption(u.Option("sse")), u.Option("sse_kms_key")}, nil
}

// inBucketRegion asks S3 where a bucket is, which it tells even in a refusal.
func inBucketRegion(ctx context.Context, client *s3.Client, bucket string) *s3.Client {
	ctx, cancel := context.WithTimeout(withOp(ctx, store.OpStat), 10*time.Second)
	defer cancel()
	var region string
	head, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &bucket})
	if err == nil {
		region = orZero(head.BucketRegion)
	} else if refused, ok := errors.AsType[*awshttp.ResponseError](err); ok && refused.Response != nil && refused.Response.Response != nil {
		region = refused.Response.Header.Get("X-Amz-Bucket-Region")
	}
	if region == "" {
		return client
	}
	return s3.New(client.Options(), func(o *s3.Options) { o.Region = region })
}

// s3Client takes an object's ETag for its version.
type s3Client struct {
	api        *s3.Client
	uploads    *transfermanager.Client
	bucket     string
	encryption transfertypes.ServerSideEncryption
	kmsKey     string
}

func (c s3Client) list(ctx context.Context, q pageQuery) (page, error) {
	answer, err := c.api.ListObjectsV2(ctx, &s3.ListObjectsV2Input{
		Bucket: &c.bucket, Prefix: orNil(q.prefix), Delimiter: orNil(q.delimiter), ContinuationToken: orNil(q.token), MaxKeys: &q.size,
	})
	if err != nil {
		return page{}, err
	}
	found := page{next: orZero(answer.NextContinuationToken)}
	for _, item := range answer.Contents {
		found.objects = append(found.objects, s3Object(orZero(item.Key), orZero(item.Size), item.LastModified, item.ETag))
	}
	for _, common := range answer.CommonPrefixes {
		found.prefixes = append(found.prefixes, orZero(common.Prefix))
	}
	return found, nil
}

func s3Object(key string, size int64, modified *time.Time, etag *string) store.Object {
	return store.Object{Key: key, Size: size, ModTime: orZero(modified), Version: bareETag(orZero(etag))}
}

func (c s3Client) stat(ctx context.Context, key string) (store.Object, error) {
	answer, err := c.api.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &c.bucket, Key: &key})
	if err != nil {
		return store.Object{}, err
	}
	return s3Object(key, orZero(answer.ContentLength), answer.LastModified, answer.ETag), nil
}

func (c s3Client) read(ctx context.Context, key string, offset, length int64) (*store.Reader, error) {
	answer, err := c.api.GetObject(ctx, &s3.GetObjectInput{Bucket: &c.bucket, Key: &key, Range: orNil(byteRange(offset, length))})
	if err != nil {
		return nil, err
	}
	size := wholeSize(offset, answer.ContentLength, orZero(answer.ContentRange))
	return &store.Reader{ReadCloser: answer.Body, Object: s3Object(key, size, answer.LastModified, answer.ETag)}, nil
}

func (c s3Client) write(ctx context.Context, key string, content *io.SectionReader, opts store.WriteOptions) error {
	input := &transfermanager.UploadObjectInput{
		Bucket: &c.bucket, Key: &key, Body: content, ContentType: new(contentType),
		ServerSideEncryption: c.encryption, SSEKMSKeyID: orNil(c.kmsKey),
	}
	if opts.IfAbsent {
		input.IfNoneMatch = new("*")
	} else if opts.IfVersion != "" {
		input.IfMatch = new(quotedETag(opts.IfVersion))
	}
	_, err := c.uploads.UploadObject(ctx, input)
	return err
}

func (c s3Client) remove(ctx context.Context, key string) error {
	_, err := c.api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &c.bucket, Key: &key})
	return err
}

func (s3Client) refusal(err error) (refusal, bool) {
	response, answered := errors.AsType[*awshttp.ResponseError](err)
	api, understood := errors.AsType[smithy.APIError](err)
	if !answered || !understood {
		return refusal{}, false
	}
	return refusal{status: response.HTTPStatusCode(), code: api.ErrorCode()}, true
}
