export const start = async () => ({ settings: { name: 'bubblewrap' } });
