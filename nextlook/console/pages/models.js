export const modelsPage = () => "";
