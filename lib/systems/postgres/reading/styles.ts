/**
 * The settings that spell values in another way than the usual one, each with what mends it. The order
 * of day and month stays, and so does the time zone, since the meaning of a query depends on them.
 */
export const ODD_STYLES = `(values
    ('DateStyle', '^ISO', 'ISO'), ('IntervalStyle', '^postgres$', 'postgres'),
    ('extra_float_digits', '^[1-3]', '1'), ('bytea_output', '^hex', 'hex')
  ) as styles (name, usual, wanted) where current_setting(name) !~ usual`;
