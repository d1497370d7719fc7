import { option, type OptionsOf, type SettingsOf } from '../../base/description.js';
import { flag, having, matching, milliseconds, text } from '../../base/options.js';
import { outageOption } from '../../io/connector/options.js';

/** A connection of a job's project, by its keys there. */
export const connectionOptions = {
  region: option(text, "The buckets' region.", {
    defaultInWords: "that of AWS's environment, or `us-east-1` with an `endpoint`",
  }),
  endpoint: option(
    matching(/^https?:\/\/[^\s@]+$/, 'an http or https URL with no password'),
    'The address of a store other than AWS, such as `http://127.0.0.1:8333`.',
  ),
  access_key_id: option(
    text,
    "Needs `secret_access_key`. Without them, the credentials come from AWS's environment.",
  ),
  secret_access_key: option({ ...text, isSecret: true }, 'The secret of `access_key_id`.'),
  session_token: option({ ...text, isSecret: true }, 'For temporary credentials.'),
  path_style: option(flag, "Puts the bucket's name in the path, and not in the host's name.", {
    defaultInWords: 'on with an `endpoint`',
  }),
};

export type S3Server = SettingsOf<typeof connectionOptions>;

export const clientRule = having('an S3Client of @aws-sdk/client-s3', 'send', 'destroy');

export const s3Options = {
  timeoutMs: option(
    milliseconds(),
    'Retries a request whose connection has been silent this long.',
    { default: 30_000 },
  ),
  retry: outageOption,
};

/** What `s3` takes. */
export type S3Options = OptionsOf<typeof s3Options>;

export type S3Settings = SettingsOf<typeof s3Options>;
