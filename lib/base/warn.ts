/** Tells of trouble that fails nothing. A program can listen with `process.on('warning')`. */
export function warn(message: string): void {
  process.emitWarning(message, 'SluiceWarning');
}
